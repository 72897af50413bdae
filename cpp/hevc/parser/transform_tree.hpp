// Steps over a coding unit's residual (7.3.8.8, 7.3.8.10).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

void skip_transform_tree(SliceState& s);

}  // namespace kinetrace::hevc
