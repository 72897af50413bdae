#include "hevc/pixel_errors.hpp"

#include <algorithm>
#include <numeric>

namespace kinetrace::hevc {
namespace {

using std::int16_t;
using std::uint8_t;

// Sums run down the columns in 16 bits, which a CTU cannot overflow, so that the loops vectorise.
static_assert(kCtuSize * 2 * 255 <= INT16_MAX);

// The sum of |a - b| over `height` rows of a CTU, in the first `width` columns.
double distance(const int16_t* a, const int16_t* b, int height, int width) {
  int16_t sums[kCtuSize]{};
  for (int y = 0; y < height; ++y, a += kCtuSize, b += kCtuSize) {
    for (int x = 0; x < kCtuSize; ++x) {
      const auto difference = static_cast<int16_t>(a[x] - b[x]);
      sums[x] = static_cast<int16_t>(sums[x] + (difference < 0 ? -difference : difference));
    }
  }
  return std::accumulate(sums, sums + width, 0);
}

PixelErrors measure_ctu(Plane<const uint8_t> source, Plane<const uint8_t> prediction,
                        Plane<const uint8_t> decoded, int left, int top) {
  const int width = std::min(kCtuSize, source.width - left);
  const int height = std::min(kCtuSize, source.height - top);
  int16_t errors[kCtuSize * kCtuSize + 1]{};
  int sse = 0;
  for (int y = 0; y < height; ++y) {
    const uint8_t* pixels = source.row(top + y) + left;
    const uint8_t* predicted = prediction.row(top + y) + left;
    const uint8_t* shown = decoded.row(top + y) + left;
    for (int x = 0; x < width; ++x) {
      errors[y * kCtuSize + x] = static_cast<int16_t>(pixels[x] - predicted[x]);
      const auto loss = static_cast<int16_t>(pixels[x] - shown[x]);
      sse += loss * loss;
    }
  }
  return {distance(errors, errors + kCtuSize, height - 1, width),
          distance(errors, errors + 1, height, width - 1), static_cast<double>(sse)};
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
