// Finding the body that a moving limb belongs to, in one picture and without a background.
#pragma once

#include <optional>

#include "track/appearance.hpp"

namespace kinetrace::track {

// The box of the figure that reaches into `moving` and stands out from what is to its left and
// right. There is none in front of clutter.
std::optional<Box> find_figure(const Picture& picture, const Box& moving);

}  // namespace kinetrace::track
