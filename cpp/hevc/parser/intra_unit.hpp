// The modes of an intra coding unit, which decide how its residual is scanned (7.3.8.5, 8.4.2).
#pragma once

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

// Adds the unit's parts to the picture. Returns whether a transform tree follows.
bool read_intra_unit(SliceState& s);

}  // namespace kinetrace::hevc
