#include "describe/edges.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::describe {

void edge_histograms(Plane<const std::uint8_t> picture, Plane<std::uint8_t> out) {
  const int columns = count_blocks(picture.width), span = columns * kBlock;
  if (out.height != count_blocks(picture.height) || out.width != columns * kEdgeBins) {
    throw InputError("the output does not have the picture's blocks");
  }
  std::vector<std::uint16_t> sums(kEdgeBins * span);
  const auto bin = [&](int index, int x) { return sums.data() + index * span + x; };
  for (int row = 0; row < out.height; ++row) {
    const int top = std::max(row * kBlock, 1);
    const int rows = std::min((row + 1) * kBlock, picture.height - 1) - top;
    kernels::active().sum_edges(picture.row(std::min(top, picture.height - 1)) + 1, picture.stride,
                                rows, picture.width - 2, bin(0, 1), span);
    for (int index = 0; index < kEdgeBins; ++index) {
      // A diagonal's length is 23/16 of its side, near enough.
      const int factor = index % 2 ? 23 : 16;
      for (int column = 0; column < columns; ++column) {
        // The multiplication adds a word's four fields. No sum of 64 gradients overflows one.
        std::uint64_t halves[2];
        std::memcpy(halves, bin(index, column * kBlock), sizeof halves);
        const int total =
            static_cast<int>((halves[0] + halves[1]) * 0x0001000100010001 >> 48) * factor;
        out.row(row)[column * kEdgeBins + index] = std::min(255, (total + 128) >> 8);
      }
    }
  }
}

}  // namespace kinetrace::describe
