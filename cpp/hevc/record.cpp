#include "hevc/record.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>

namespace kinetrace::hevc {
namespace {

constexpr int kLog2CtuSize = 6;

int cells(int pixels, int cell) { return (pixels + cell - 1) / cell; }

// Bins run from below -64 to over 64. On each side of 0 they end at 1, 2, 4, ... 64.
int bin_of(float quarter_pixels) {
  constexpr int kZero = kVectorBins / 2;
  const long value = std::lround(quarter_pixels);
  if (value == 0) return kZero;
  const auto below = static_cast<unsigned long>(std::labs(value) - 1);
  const int step = std::min(static_cast<int>(std::bit_width(below)) + 1, kZero);
  return value < 0 ? kZero - step : kZero + step;
}

// How many of the pixels [start, start + length) lie in block `index` of a row or column.
int overlap(int start, int length, int index) {
  return std::min(start + length, (index + 1) * kBlockSize) - std::max(start, index * kBlockSize);
}

}  // namespace

FrameRecord::FrameRecord(int height, int width)
    : height_(height),
      width_(width),
      ctu_columns_(cells(width, kCtuSize)),
      block_rows_(cells(height, kBlockSize)),
      block_columns_(cells(width, kBlockSize)),
      ctus_(cells(height, kCtuSize) * ctu_columns_),
      blocks_(block_rows_ * block_columns_) {}

void FrameRecord::clear() {
  std::fill(ctus_.begin(), ctus_.end(), CtuRecord{});
  std::fill(blocks_.begin(), blocks_.end(), Block{});
}

void FrameRecord::add(const CodingUnit& unit) {
  if (!contains(unit.x, unit.y)) return;
  const int depth = kLog2CtuSize - unit.log2_size;
  CtuRecord& ctu = ctu_at(unit.x, unit.y);
  ++ctu.units_at_depth[depth];
  ctu.intra_units += unit.intra;
  ctu.skip_units += unit.skip;
  ctu.split_bits += unit.split_bits;
  ctu.mvd_bits += unit.mvd_bits;
  ctu.other_bits += unit.other_bits;

  const int size = 1 << unit.log2_size;
  const int end_row = std::min((unit.y + size) / kBlockSize, block_rows_);
  const int end_column = std::min((unit.x + size) / kBlockSize, block_columns_);
  for (int row = unit.y / kBlockSize; row < end_row; ++row) {
    for (int column = unit.x / kBlockSize; column < end_column; ++column) {
      Block& block = blocks_[row * block_columns_ + column];
      block.depth = static_cast<std::uint8_t>(depth);
      block.intra = unit.intra;
      block.skip = unit.skip;
    }
  }
}

void FrameRecord::add(const CodingUnit& unit, const PredictionUnit& part) {
  if (!contains(part.x, part.y)) return;
  CtuRecord& ctu = ctu_at(part.x, part.y);
  (unit.log2_size == kLog2CtuSize ? ctu.abs_mvd_whole : ctu.abs_mvd_split) += part.abs_mvd;
  ++ctu.vectors;
  for (int axis = 0; axis < 2; ++axis) {
    const double value = part.motion[axis];
    ctu.motion[axis].sum += value;
    ctu.motion[axis].sum_of_squares += value * value;
    ++ctu.motion[axis].bins[bin_of(part.motion[axis])];
  }

  const int width = std::min(part.width, width_ - part.x);
  const int height = std::min(part.height, height_ - part.y);
  for (int row = part.y / kBlockSize; row < cells(part.y + height, kBlockSize); ++row) {
    for (int column = part.x / kBlockSize; column < cells(part.x + width, kBlockSize); ++column) {
      const int covered = overlap(part.y, height, row) * overlap(part.x, width, column);
      const int visible = overlap(0, height_, row) * overlap(0, width_, column);
      const float weight = static_cast<float>(covered) / static_cast<float>(4 * visible);
      Block& block = blocks_[row * block_columns_ + column];
      block.has_motion = true;
      block.motion[0] += weight * part.motion[0];
      block.motion[1] += weight * part.motion[1];
    }
  }
}

}  // namespace kinetrace::hevc
