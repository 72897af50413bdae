// Finds the neighbours of the block being parsed (6.4).
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "hevc/parser/picture.hpp"

namespace kinetrace::hevc {

// Along any down-right diagonal of the picture, blocks are coded in order, and a block's neighbours
// are the last ones coded on their diagonals. So one entry for each diagonal of 4x4 blocks does the
// work of a map of the whole picture, and adding a part fills one short run of entries.
//
// The parts that it returns last until the next is added.
class Frontier {
 public:
  explicit Frontier(Picture& picture)
      : picture_(picture),
        origin_(picture.sps->height / 4 + 1),
        cell_columns_(picture.cell_columns()),
        last_(origin_ + picture.sps->width / 4 + 2) {}

  // Makes every part so far unavailable, as at the start of a slice or tile.
  void clear() { std::ranges::fill(last_, 0); }

  const Part& left_of(int x, int y) const { return on_diagonal(x - 1, y); }
  const Part& above(int x, int y) const { return on_diagonal(x, y - 1); }

  // The inter part at a pixel that touches the block's left or upper side or their ends, or null.
  const Part* inter_at(int x, int y) const {
    const Part& part = on_diagonal(x, y);
    const bool reaches = (x < part.x + part.width) & (y < part.y + part.height);
    return (reaches & part.is_inter()) ? &part : nullptr;
  }

  void add(const Part& part) {
    const auto index = static_cast<std::uint32_t>(picture_.parts.size());
    picture_.parts.push_back(part);
    const int right = part.x + part.width - 1, bottom = part.y + part.height - 1;
    std::fill_n(&last_[diagonal(part.x, bottom)], (part.width + part.height) / 4 - 1, index);

    constexpr int kShift = Picture::kLog2Cell, kRoundUp = (1 << kShift) - 1;
    for (int row = (part.y + kRoundUp) >> kShift; row <= bottom >> kShift; ++row) {
      for (int column = (part.x + kRoundUp) >> kShift; column <= right >> kShift; ++column) {
        picture_.cells[row * cell_columns_ + column] = index;
      }
    }
  }

 private:
  int diagonal(int x, int y) const { return origin_ + (x >> 2) - (y >> 2); }
  const Part& on_diagonal(int x, int y) const { return picture_.parts[last_[diagonal(x, y)]]; }

  Picture& picture_;
  int origin_, cell_columns_;
  std::vector<std::uint32_t> last_;  // indices of parts
};

}  // namespace kinetrace::hevc
