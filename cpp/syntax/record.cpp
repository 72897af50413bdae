#include "syntax/record.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

namespace kinetrace::syntax {
namespace {

constexpr int kLog2CtuSize = 6;

int cells(int pixels, int cell) { return (pixels + cell - 1) / cell; }

// Bins run from below -64 to over 64. On each side of 0 they end at 1, 2, 4, ... 64.
int bin_of(float quarter_pixels) {
  constexpr int kZero = kVectorBins / 2;
  static constexpr auto kSteps = [] {
    std::array<std::uint8_t, 66> steps{};
    for (unsigned size = 1; size < steps.size(); ++size) {
      steps[size] = static_cast<std::uint8_t>(std::bit_width(size - 1) + 1);
    }
    return steps;
  }();
  const int step = kSteps[static_cast<int>(std::min(std::abs(quarter_pixels), 65.0f) + 0.5f)];
  return quarter_pixels < 0 ? kZero - step : kZero + step;
}

// How many of the pixels [start, end) lie in block `index` of a row or column.
int overlap(int start, int end, int index) {
  return std::min(end, (index + 1) * kBlock) - std::max(start, index * kBlock);
}

}  // namespace

FrameRecord::FrameRecord(int height, int width, int above, int left)
    : height_(height),
      width_(width),
      above_(above),
      left_(left),
      ctu_columns_(cells(left + width, kCtuSize)),
      block_rows_(count_blocks(height)),
      block_columns_(count_blocks(width)),
      ctus_(cells(above + height, kCtuSize) * ctu_columns_),
      blocks_(block_rows_ * block_columns_) {}

void FrameRecord::clear() {
  std::fill(ctus_.begin(), ctus_.end(), CtuRecord{});
  std::fill(blocks_.begin(), blocks_.end(), Block{});
}

FrameRecord::Area FrameRecord::visible(int x, int y, int width, int height) const {
  return {std::max(x, 0), std::max(y, 0), std::min(x + width, width_),
          std::min(y + height, height_)};
}

void FrameRecord::add(const CodingUnit& unit) {
  const Area area = visible(unit.x, unit.y, 1 << unit.log2_size, 1 << unit.log2_size);
  if (area.empty()) return;
  const int depth = kLog2CtuSize - unit.log2_size;
  CtuRecord& ctu = ctu_at(area.left, area.top);
  ++ctu.units_at_depth[depth];
  ctu.intra_units += unit.intra;
  ctu.skip_units += unit.skip;
  ctu.split_bits += unit.split_bits;
  ctu.mvd_bits += unit.mvd_bits;
  ctu.other_bits += unit.other_bits;

  const Block mode{static_cast<std::uint8_t>(depth), unit.intra, unit.skip};
  const int first = count_blocks(area.left), count = count_blocks(area.right) - first;
  for (int row = count_blocks(area.top); row < count_blocks(area.bottom); ++row) {
    for (Block& block : std::span(blocks_).subspan(row * block_columns_ + first, count)) {
      if (mode.intra) {
        block = mode;
      } else {
        block.depth = mode.depth;
        block.skip = mode.skip;
      }
    }
  }
}

void FrameRecord::add(const CodingUnit& unit, const PredictionUnit& part) {
  const Area area = visible(part.x, part.y, part.width, part.height);
  if (area.empty()) return;
  CtuRecord& ctu = ctu_at(area.left, area.top);
  (unit.log2_size == kLog2CtuSize ? ctu.abs_mvd_whole : ctu.abs_mvd_split) += part.abs_mvd;
  ++ctu.vectors;
  for (int axis = 0; axis < 2; ++axis) {
    const double value = part.motion[axis];
    ctu.motion[axis].sum += value;
    ctu.motion[axis].sum_of_squares += value * value;
    ++ctu.motion[axis].bins[bin_of(part.motion[axis])];
  }
  set_motion(part.x, part.y, part.width, part.height, part.motion);
}

void FrameRecord::set_motion(int x, int y, int width, int height, std::array<float, 2> motion) {
  const Area area = visible(x, y, width, height);
  if (area.empty()) return;
  motion = {motion[0] / 4, motion[1] / 4};
  if ((area.left | area.top | area.right | area.bottom) % kBlock != 0) return blend(area, motion);
  const int first = area.left / kBlock, count = area.right / kBlock - first;
  for (int row = area.top / kBlock; row < area.bottom / kBlock; ++row) {
    for (Block& block : std::span(blocks_).subspan(row * block_columns_ + first, count)) {
      block.moving_pixels = kBlock * kBlock;
      block.motion = motion;
    }
  }
}

// For an area that covers some blocks only in part.
void FrameRecord::blend(const Area& area, std::array<float, 2> motion) {
  for (int row = area.top / kBlock; row < count_blocks(area.bottom); ++row) {
    for (int column = area.left / kBlock; column < count_blocks(area.right); ++column) {
      Block& block = blocks_[row * block_columns_ + column];
      if (block.intra) continue;
      const int pixels =
          overlap(area.top, area.bottom, row) * overlap(area.left, area.right, column);
      block.moving_pixels += pixels;
      const float weight = static_cast<float>(pixels) / block.moving_pixels;
      for (int axis = 0; axis < 2; ++axis) {
        block.motion[axis] += weight * (motion[axis] - block.motion[axis]);
      }
    }
  }
}

}  // namespace kinetrace::syntax
