// Frames that only show the picture before them again, as raising a frame rate makes them do.
#pragma once

#include <span>
#include <vector>

namespace kinetrace::meter {

// `slow_repeats` counts the pixels that change by more than this many grey levels.
constexpr int kRepeatLevels = 15;

// Each function takes a value for each frame but the first, and says which of them are repeats.

// From the share of pixels that changed into each frame. There are none, unless the picture changes
// only in single frames with no change between them, as a slow camera's does.
std::vector<bool> slow_repeats(std::span<const double> changed_shares);

// From how much moved into each frame. A repeat is told from a still scene by the motion shortly
// before and after it, so this also finds the odd repeat in video that is otherwise fluent.
std::vector<bool> brief_repeats(std::span<const double> motion);

}  // namespace kinetrace::meter
