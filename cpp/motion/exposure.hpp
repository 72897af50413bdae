// Undoing a change of the camera's exposure, so that background subtraction does not see it.
#pragma once

#include <cstdint>

#include "core/view.hpp"

namespace kinetrace::motion {

// If most of `frame` is `background` with one other gain and offset, takes those out of it and
// returns true. A frame that is lit as the background is, or shows another view, is left as it is.
bool match_exposure(Plane<std::uint8_t> frame, Plane<const std::uint8_t> background);

}  // namespace kinetrace::motion
