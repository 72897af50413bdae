#include "describe/edges.hpp"

#include <algorithm>
#include <vector>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::describe {

void edge_histograms(Plane<const std::uint8_t> picture, Plane<std::uint8_t> out) {
  if (out.height != count_blocks(picture.height) ||
      out.width != count_blocks(picture.width) * kEdgeBins) {
    throw InputError("the output does not have the picture's blocks");
  }
  // The kernel takes whole vectors, so each row of blocks is copied to where they fit.
  constexpr int kLine = kernels::kCacheLine;
  const int span = (picture.width + kLine - 1) / kLine * kLine;
  std::vector<std::uint8_t> strip((kBlock + 2) * span), inside(span), bins(span / 2);
  std::fill_n(inside.begin() + (span > 0), std::max(picture.width - 2, 0), 255);
  for (int row = 0; row < out.height; ++row) {
    const int top = std::max(row * kBlock, 1);
    const int rows = std::min((row + 1) * kBlock, picture.height - 1) - top;
    for (int y = 0; y < rows + 2; ++y) {
      std::copy_n(picture.row(top - 1 + y), picture.width, strip.data() + y * span);
    }
    kernels::active().sum_edges(strip.data() + span, span, rows, inside.data(), span, bins.data());
    std::copy_n(bins.data(), out.width, out.row(row));
  }
}

}  // namespace kinetrace::describe
