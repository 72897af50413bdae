// Motion from the vectors that a decoder exports without saying which frame each refers to.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/view.hpp"

namespace kinetrace::motion {

// One vector of one partition of a macroblock. Everything but the direction is in pixels.
struct StoredPart {
  float direction;  // Below zero for the first reference list, and above for the second.
  float centre_x, centre_y, width, height;
  float x, y;  // Towards the reference.
};

// For each list, how many frames back its references lie, likeliest first. None is zero, and those
// to later frames are negative.
using ReferenceDistances = std::array<std::vector<int>, 2>;

// Writes rows of (dx, dy) for 8x8 blocks, in pixels a frame, and NaN where there is no vector.
//
// Each vector is given the distance at which it agrees best with the blocks around it, with the
// block's other vector, and with the same block in the `adjacent` fields, which are shaped as
// `out`.
void stored_motion(std::span<const StoredPart> parts, const ReferenceDistances& distances,
                   std::span<const Plane<const float>> adjacent, Plane<float> out);

}  // namespace kinetrace::motion
