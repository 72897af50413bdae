// Motion from neighbouring and collocated blocks (8.5.3.2).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

// The motion of a block's spatial merge candidates, or null where there is none.
struct MergeNeighbours {
  const Motion *left, *above, *above_right, *below_left, *above_left;
};

// They last until the next part is added.
MergeNeighbours merge_neighbours(const SliceState& s, const Rectangle& block);
Motion merge_candidate(const SliceState& s, const Rectangle& block,
                       const MergeNeighbours& neighbours, int choice);

// The predictor, 0 or 1 by `choice`, of a vector to picture `index` of `list`.
Vector predict_vector(const SliceState& s, const Rectangle& block, int list, int index, int choice);

}  // namespace kinetrace::hevc
