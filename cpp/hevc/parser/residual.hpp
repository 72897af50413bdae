// Steps over a block's coefficients (7.3.8.11).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

// `intra_mode` is that of the block's own plane, and counts only in an intra unit.
void skip_residual(SliceState& s, int log2_size, bool chroma, int intra_mode);

}  // namespace kinetrace::hevc
