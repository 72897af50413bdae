// The prediction units of an inter coding unit (7.3.8.5, 7.3.8.6, 7.3.8.9).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

// Both add the unit's parts to the picture.
void read_skipped_unit(SliceState& s);
// Returns whether a transform tree follows.
bool read_inter_unit(SliceState& s);

}  // namespace kinetrace::hevc
