// Undoing a change of the camera's exposure, so that background subtraction does not see it.
#pragma once

#include <cstdint>
#include <optional>

#include "core/view.hpp"

namespace kinetrace::motion {

// frame = gain * background + offset
struct Exposure {
  float gain, offset;
};

// The exposure, if most of `frame` is `background` with one other gain and offset. A frame that is
// lit as the background is, or shows another view, has none.
std::optional<Exposure> find_exposure(Plane<const std::uint8_t> frame,
                                      Plane<const std::uint8_t> background);

// Brings the frame to the exposure of the background that `exposure` was found against.
void undo_exposure(Exposure exposure, Plane<std::uint8_t> frame,
                   Plane<const std::uint8_t> background);

}  // namespace kinetrace::motion
