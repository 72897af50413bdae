// The table of inner loops for the CPU target in use.
//
// A kernel's source is compiled once per target. It must call no inline function or template that
// code outside its target's namespace also uses (std::min, Plane::row): the linker keeps one copy
// of those, and it could be the AVX-512 one.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/search.hpp"

namespace kinetrace::kernels {

constexpr int kCacheLine = 64;
// Samples are counted in bytes.
constexpr int kMaxSamples = 255;
// A median of up to this many samples takes a selection network.
constexpr int kMaxNetworkSamples = 64;
constexpr int kTallyLevels = 15;
// Subtraction takes up to this many frames at once. More would be too many streams to prefetch.
constexpr int kSubtractionDepth = 8;
constexpr int kProductColumns = 32;

enum class MaskFormat {
  bytes,     // 0 or 1.
  streamed,  // The same, for more masks than the cache holds.
  bits,      // As np.packbits gives them: the first pixel highest, and zeros after the last.
};

// Background subtraction: d = pixel - background; mask = |d| > threshold; background += alpha * d.
struct Subtraction {
  float threshold;  // With its sign bit clear.
  float alpha;
  MaskFormat format = MaskFormat::bytes;
};

struct FrameRow {
  const std::uint8_t* pixels;
  std::uint8_t* out;
};

// RGB pixels in any layout, and where their rows go. Strides and steps are in bytes.
struct RgbTask {
  const std::uint8_t* red;
  std::ptrdiff_t height, width;
  std::ptrdiff_t stride, step, channel_step;  // To the next row, the next pixel, and green.
  std::uint8_t* out;
  std::ptrdiff_t out_stride;
};

struct Table {
  // These five convert at least one pixel, into memory that their input does not overlap.
  // BT.601 luma.
  void (*rgb_to_grey)(RgbTask task);
  // The pixels as R, G, B, R and so on.
  void (*pack_rgb)(RgbTask task);
  // The bytes from the last to the first.
  void (*reverse)(const std::uint8_t* from, std::uint8_t* to, std::ptrdiff_t count);
  // Luma of 9 to 16 bits, in full or limited range, rounded to full-range bytes.
  void (*deep_to_grey)(const std::uint16_t* deep, int bits, bool full, std::uint8_t* grey,
                       std::ptrdiff_t count);
  // Limited-range luma (16 to 235) to full range, rounded to nearest.
  void (*expand_range)(const std::uint8_t* limited, std::uint8_t* full, std::ptrdiff_t count);

  // Per pixel, the lower median of `depth` rows: 1 to kMaxSamples of them.
  void (*median)(const std::uint8_t* const* samples, int depth, std::uint8_t* out,
                 std::ptrdiff_t count);
  // Adds to below[k], for each k < kTallyLevels, the rows under floor + (k + 1) * spacing.
  void (*tally)(const std::uint8_t* const* samples, int depth, const std::uint8_t* floor,
                std::uint8_t spacing, std::uint32_t* const* below, std::ptrdiff_t count);
  // Subtraction over one row of `depth` consecutive frames. Each `out` gets its frame's mask.
  void (*foreground)(const FrameRow* rows, int depth, float* background, std::ptrdiff_t count,
                     Subtraction settings);
  // The same, but each `out` that is not null gets what turned on. `mask` is the latest frame's,
  // always as bytes.
  void (*growth_patterns)(const FrameRow* rows, int depth, float* background, std::uint8_t* mask,
                          std::ptrdiff_t count, Subtraction settings);
  // 1 where `after` is not zero and `before` is.
  void (*growth)(const std::uint8_t* before, const std::uint8_t* after, std::uint8_t* grown,
                 std::ptrdiff_t count);
  // How many pixels differ by more than `levels`.
  std::ptrdiff_t (*count_changed)(const std::uint8_t* before, const std::uint8_t* after,
                                  std::ptrdiff_t count, std::uint8_t levels);

  // `count` pixels of a half-size picture, from rows -1 to 2 and columns -1 to 2 * count of `from`,
  // weighted 1, 3, 3, 1 both ways. It may write 31 pixels more, and read 128 further each way.
  void (*halve_row)(const std::uint8_t* from, std::ptrdiff_t stride, std::uint8_t* to, int count);
  Votes (*match_blocks)(const MatchTask& task);
  void (*smooth_flow)(const SmoothTask& task);

  // The four bins of edge_histograms for each 8 of `count` columns, over up to kBlock rows. Columns
  // count where `inside` is 255. `count` is a multiple of kCacheLine, and it reads one pixel
  // further on every side.
  void (*sum_edges)(const std::uint8_t* top, std::ptrdiff_t stride, int rows,
                    const std::uint8_t* inside, std::ptrdiff_t count, std::uint8_t* bins);
  // The product of contiguous matrices. `width` is a multiple of kProductColumns.
  void (*multiply)(const float* left, std::ptrdiff_t rows, int depth, const float* right, int width,
                   float* out);
};

const Table& active();

}  // namespace kinetrace::kernels
