// Undoing a change of the camera's exposure, so that background subtraction does not see it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/view.hpp"

namespace kinetrace::motion {

// Pictures are compared at a grid of small patches. These are their sums, which are all zero in a
// picture too small to hold one.
using Patches = std::array<std::uint16_t, 256>;
Patches sample_patches(Plane<const std::uint8_t> picture);

// frame = gain * background + offset
struct Exposure {
  float gain, offset;
};

// The exposure, if most of `frame` is `background` with one other gain and offset. A frame that is
// lit as the background is, or shows another view, has none.
std::optional<Exposure> find_exposure(const Patches& frame, const Patches& background);

// Brings the frame to the exposure of the background that `exposure` was found against.
void undo_exposure(Exposure exposure, Plane<std::uint8_t> frame,
                   Plane<const std::uint8_t> background);

}  // namespace kinetrace::motion
