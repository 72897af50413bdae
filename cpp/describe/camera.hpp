// The camera's share of a frame's block motion, as an affine field.
#pragma once

#include <array>

#include "core/view.hpp"

namespace kinetrace::describe {

// The motion at the frame's centre, and its change for each block to the right and down.
struct Camera {
  std::array<float, 3> x, y;
};

// `vectors` has a row of (dx, dy) pairs for each row of blocks. The fit starts from the median and
// ignores, ever more strictly, the blocks that disagree with it. It trusts the frame's edges more
// than its middle, where the subject usually is.
Camera fit_camera(Plane<const float> vectors);

}  // namespace kinetrace::describe
