#include "hevc/pixel_errors.hpp"

#include <algorithm>
#include <numeric>

namespace kinetrace::hevc {
namespace {

using std::int16_t;
using std::uint8_t;

// Sums run down the columns in 16 bits, which a CTU cannot overflow, so that the loops vectorise.
static_assert(kCtuSize * 2 * 255 <= INT16_MAX);

void add_distances(const int16_t* a, const int16_t* b, int count, int16_t* sums) {
  for (int i = 0; i < count; ++i) {
    const auto difference = static_cast<int16_t>(a[i] - b[i]);
    sums[i] = static_cast<int16_t>(sums[i] + (difference < 0 ? -difference : difference));
  }
}

PixelErrors measure_ctu(Plane<const uint8_t> source, Plane<const uint8_t> prediction,
                        Plane<const uint8_t> decoded, int left, int top) {
  const int width = std::min(kCtuSize, source.width - left);
  int16_t errors[2][kCtuSize], row_sad[kCtuSize]{}, column_sad[kCtuSize]{};
  int sse = 0;
  for (int y = top; y < std::min(top + kCtuSize, source.height); ++y) {
    const uint8_t* pixels = source.row(y) + left;
    const uint8_t* predicted = prediction.row(y) + left;
    const uint8_t* shown = decoded.row(y) + left;
    int16_t* error = errors[y % 2];
    for (int x = 0; x < width; ++x) {
      error[x] = static_cast<int16_t>(pixels[x] - predicted[x]);
      const auto loss = static_cast<int16_t>(pixels[x] - shown[x]);
      sse += loss * loss;
    }
    if (y > top) add_distances(errors[0], errors[1], width, row_sad);
    add_distances(error, error + 1, width - 1, column_sad);
  }
  const auto total = [](const int16_t* sums) {
    return static_cast<double>(std::accumulate(sums, sums + kCtuSize, 0));
  };
  return {total(row_sad), total(column_sad), static_cast<double>(sse)};
}

}  // namespace

void measure_errors(Plane<const uint8_t> source, Plane<const uint8_t> prediction,
                    Plane<const uint8_t> decoded, FrameRecord& record) {
  for (int top = 0; top < source.height; top += kCtuSize) {
    for (int left = 0; left < source.width; left += kCtuSize) {
      record.set_errors(left, top, measure_ctu(source, prediction, decoded, left, top));
    }
  }
}

}  // namespace kinetrace::hevc
