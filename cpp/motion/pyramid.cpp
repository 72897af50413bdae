#include "motion/pyramid.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/kernels.hpp"

namespace kinetrace::motion {
namespace {

using kernels::kPadding;

constexpr std::size_t kFewestLevels = 3;
constexpr int kTopSide = 24;

}  // namespace

Pyramid::Pyramid(int height, int width) : sums_(width + 3) {
  for (;; height = (height + 1) / 2, width = (width + 1) / 2) {
    // An odd number of cache lines to a row keeps a block's rows out of each other's cache sets.
    const std::ptrdiff_t stride = ((width + 2 * kPadding + 63) / 64 | 1) * 64;
    levels_.push_back(
        {height, width, stride, std::vector<std::uint8_t>(stride * (height + 2 * kPadding))});
    if (levels_.size() >= kFewestLevels && std::max(height, width) <= kTopSide) break;
  }
}

void Pyramid::load(Plane<const std::uint8_t> frame) {
  for (int y = 0; y < frame.height; ++y) std::memcpy(levels_[0].row(y), frame.row(y), frame.width);
  levels_[0].pad();
  const auto halve_row = kernels::active().halve_row;
  for (std::size_t i = 1; i < levels_.size(); ++i) {
    Level &fine = levels_[i - 1], &coarse = levels_[i];
    for (int y = 0; y < coarse.height; ++y) {
      halve_row(fine.row(2 * y), fine.stride, sums_.data(), coarse.row(y), coarse.width);
    }
    coarse.pad();
  }
}

Plane<const std::uint8_t> Pyramid::level(int index) const {
  const Level& l = levels_[index];
  return {l.pixels.data() + kPadding * (l.stride + 1), l.height, l.width, l.stride};
}

std::uint8_t* Pyramid::Level::row(int y) {
  return pixels.data() + (y + kPadding) * stride + kPadding;
}

void Pyramid::Level::pad() {
  for (int y = 0; y < height; ++y) {
    std::uint8_t* line = row(y);
    std::memset(line - kPadding, line[0], kPadding);
    std::memset(line + width, line[width - 1], kPadding);
  }
  for (int y = 1; y <= kPadding; ++y) {
    std::memcpy(row(-y) - kPadding, row(0) - kPadding, stride);
    std::memcpy(row(height - 1 + y) - kPadding, row(height - 1) - kPadding, stride);
  }
}

}  // namespace kinetrace::motion
