// How one frame was coded. Whatever knows the coding units fills it: the encoder or a parser.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/blocks.hpp"
#include "core/view.hpp"

namespace kinetrace::syntax {

inline constexpr int kCtuSize = 64;
inline constexpr int kDepths = 4;
inline constexpr int kVectorBins = 17;

// Positions and sizes are in pixels.
struct CodingUnit {
  int x, y, log2_size;
  bool intra, skip;
  double split_bits, mvd_bits, other_bits;
};

// An inter prediction unit.
struct PredictionUnit {
  int x, y, width, height;
  // How far the content moved on its way into the frame, in quarter pixels: x, then y.
  std::array<float, 2> motion;
  // The sum of the absolute vector differences that were coded, in quarter pixels.
  int abs_mvd;
};

// Sums over a CTU's luma pixels. They stay NaN where the source pixels are not known.
struct PixelErrors {
  double row_sad = std::numeric_limits<double>::quiet_NaN();
  double column_sad = std::numeric_limits<double>::quiet_NaN();
  double sse = std::numeric_limits<double>::quiet_NaN();
};

// One component of a CTU's motion vectors.
struct VectorSums {
  double sum = 0;
  double sum_of_squares = 0;
  std::array<int, kVectorBins> bins{};
};

// One 64x64 area of a frame.
struct CtuRecord {
  std::array<int, kDepths> units_at_depth{};
  int intra_units = 0;
  int skip_units = 0;
  double split_bits = 0;
  double mvd_bits = 0;
  double other_bits = 0;
  std::int64_t abs_mvd_split = 0;  // in units at depth 1 to 3
  std::int64_t abs_mvd_whole = 0;  // in a unit at depth 0
  int vectors = 0;
  std::array<VectorSums, 2> motion{};
  PixelErrors errors;
};

// One 8x8 block of a frame. Its mode is that of the unit that holds its first pixel.
struct Block {
  std::uint8_t depth = 0;
  bool intra = false;
  bool skip = false;
  std::uint8_t moving_pixels = 0;  // how many lie in prediction units; 0 in an intra block
  std::array<float, 2> motion{};   // in pixels: the mean by area of the block's prediction units
};

// Units may reach beyond the frame on any side. Those that lie wholly outside it are ignored.
class FrameRecord {
 public:
  // The grid of CTUs starts `above` and `left` pixels outside the frame, both below 64.
  FrameRecord(int height, int width, int above = 0, int left = 0);

  void clear();
  void add(const CodingUnit& unit);
  void add(const CodingUnit& unit, const PredictionUnit& part);
  // Gives an area's blocks their motion, in quarter pixels, and adds to no sums.
  void set_motion(int x, int y, int width, int height, std::array<float, 2> motion);
  void set_errors(int x, int y, const PixelErrors& errors) { ctu_at(x, y).errors = errors; }

  int height() const { return height_; }
  int width() const { return width_; }
  const std::vector<CtuRecord>& ctus() const { return ctus_; }
  Plane<const Block> blocks() const {
    return {blocks_.data(), block_rows_, block_columns_, block_columns_};
  }

 private:
  // The pixels from (left, top) up to, but not including, (right, bottom).
  struct Area {
    bool empty() const { return left >= right || top >= bottom; }
    int left, top, right, bottom;
  };

  Area visible(int x, int y, int width, int height) const;
  CtuRecord& ctu_at(int x, int y) {
    return ctus_[(y + above_) / kCtuSize * ctu_columns_ + (x + left_) / kCtuSize];
  }
  void blend(const Area& area, std::array<float, 2> motion);

  int height_, width_, above_, left_;
  int ctu_columns_, block_rows_, block_columns_;
  std::vector<CtuRecord> ctus_;
  std::vector<Block> blocks_;
};

}  // namespace kinetrace::syntax
