#include "motion/pyramid.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/kernels.hpp"

namespace kinetrace::motion {
namespace {

using kernels::kPadding;

constexpr std::size_t kFewestLevels = 3;
constexpr int kTopSide = 24;
// A frame is loaded this many rows at a time, so that each is still in the cache when it is halved.
constexpr int kBand = 64;
constexpr int kPrefetchBytes = 2048;

}  // namespace

Pyramid::Pyramid(int height, int width) {
  for (;; height = (height + 1) / 2, width = (width + 1) / 2) {
    // An odd number of cache lines to a row keeps a block's rows out of each other's cache sets.
    const std::ptrdiff_t stride = ((width + 2 * kPadding + 63) / 64 | 1) * 64;
    levels_.push_back(
        {height, width, stride, AlignedVector<std::uint8_t>(stride * (height + 2 * kPadding + 1))});
    if (levels_.size() >= kFewestLevels && std::max(height, width) <= kTopSide) break;
  }
}

void Pyramid::load(Plane<const std::uint8_t> frame) {
  const kernels::Table& kernel = kernels::active();
  const int rows_ahead = kPrefetchBytes / frame.width + 1;
  for (Level& level : levels_) level.filled = 0;
  for (Level& full = levels_[0]; full.filled < full.height;) {
    const int first = full.filled, end = std::min(first + kBand, full.height);
    for (int y = first; y < end; ++y) {
      const std::uint8_t* ahead = frame.row(std::min(y + rows_ahead, frame.height - 1));
      for (int x = 0; x < frame.width; x += kernels::kCacheLine) __builtin_prefetch(ahead + x);
      std::memcpy(full.row(y), frame.row(y), frame.width);
    }
    full.pad(end);
    for (std::size_t i = 1; i < levels_.size(); ++i) {
      Level &fine = levels_[i - 1], &coarse = levels_[i];
      const int ready = end == full.height ? coarse.height : (fine.filled - 1) / 2;
      for (int y = coarse.filled; y < ready; ++y) {
        kernel.halve_row(fine.row(2 * y), fine.stride, coarse.row(y), coarse.width);
      }
      coarse.pad(ready);
    }
  }
}

Plane<const std::uint8_t> Pyramid::level(int index) const {
  const Level& l = levels_[index];
  return {l.pixels.data() + l.start(0), l.height, l.width, l.stride};
}

// A row starts on a cache line, and the padding to its left lies at the end of the line before.
std::ptrdiff_t Pyramid::Level::start(int y) const { return (y + kPadding + 1) * stride; }

// Pads the rows that have been written since the last call, which stop before `end`.
void Pyramid::Level::pad(int end) {
  for (; filled < end; ++filled) {
    std::uint8_t* line = row(filled);
    std::memset(line - kPadding, line[0], kPadding);
    std::memset(line + width, line[width - 1], kPadding);
    const auto repeat = [&](int step, int count) {
      for (int y = 1; y <= count; ++y) {
        std::memcpy(line + y * step * stride - kPadding, line - kPadding, width + 2 * kPadding);
      }
    };
    if (filled == 0) repeat(-1, kernels::kReach);
    if (filled == height - 1) repeat(1, kernels::kReach + std::max(kBlock - height, 0));
  }
}

}  // namespace kinetrace::motion
