// A slice's data, segment by segment: its CTUs, tiles and wavefronts (7.3.8.1, 9.3.1).
#pragma once

#include <optional>

#include "hevc/parser/slice_state.hpp"

namespace kinetrace::hevc {

class SliceReader {
 public:
  SliceReader(Picture& picture, const Segment& first, const ReferenceLists& references);

  // Adds the segment's units to the picture, and returns the rank of the CTU after its last.
  // After Damage the picture is as before, and the reader is of no more use.
  int read(const Segment& segment);

 private:
  int read_ctus(const Segment& segment);
  void begin_ctu(int x, int y, const Rectangle& tile);

  SliceState s_;
  std::optional<Contexts> row_above_;  // after its second CTU, if that is in this slice and tile
};

}  // namespace kinetrace::hevc
