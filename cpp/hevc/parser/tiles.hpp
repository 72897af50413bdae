// The order in which a picture's CTUs are coded (6.5.1).
#pragma once

#include <vector>

#include "hevc/parser/sps.hpp"

namespace kinetrace::hevc {

// All positions are in CTUs.
class Tiles {
 public:
  Tiles() = default;
  // Reads the tile grid of a PPS. Without `enabled`, the picture is one tile.
  Tiles(BitReader& in, const Sps& sps, bool enabled);

  bool operator==(const Tiles&) const = default;

  Rectangle tile_at(int x, int y) const;
  // How many CTUs are coded before this one.
  int rank(int x, int y) const;

 private:
  std::vector<int> columns_, rows_;  // where each starts, and where the last ends
};

}  // namespace kinetrace::hevc
