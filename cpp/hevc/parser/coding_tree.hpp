// One coding tree unit, down to its coding units (7.3.8.2 to 7.3.8.5).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

// Adds its units to the picture. The position is in pixels.
void read_coding_tree(SliceState& s, int x, int y);

}  // namespace kinetrace::hevc
