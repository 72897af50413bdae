#include "hevc/pixel_errors.hpp"

#include <algorithm>

namespace kinetrace::hevc {
namespace {

using std::int16_t;
using std::uint8_t;

// The loops are in 16 bits, which a row of a CTU cannot overflow, so that they vectorise well.
int sad(const int16_t* a, const int16_t* b, int count) {
  int16_t sum = 0;
  for (int i = 0; i < count; ++i) {
    sum = static_cast<int16_t>(sum + std::max(a[i], b[i]) - std::min(a[i], b[i]));
  }
  return sum;
}
static_assert(kCtuSize * 2 * 255 <= INT16_MAX);

int sse(const uint8_t* a, const uint8_t* b, int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) {
    const auto difference = static_cast<int16_t>(a[i] - b[i]);
    sum += difference * difference;
  }
  return sum;
}

}  // namespace

void measure_errors(Plane<const uint8_t> source, Plane<const uint8_t> prediction,
                    Plane<const uint8_t> decoded, FrameRecord& record) {
  for (int top = 0; top < source.height; top += kCtuSize) {
    for (int left = 0; left < source.width; left += kCtuSize) {
      const int width = std::min(kCtuSize, source.width - left);
      int16_t errors[2][kCtuSize];
      PixelErrors sums{0, 0, 0};
      for (int y = top; y < std::min(top + kCtuSize, source.height); ++y) {
        const uint8_t* pixels = source.row(y) + left;
        const uint8_t* predicted = prediction.row(y) + left;
        int16_t* error = errors[y % 2];
        for (int x = 0; x < width; ++x) error[x] = static_cast<int16_t>(pixels[x] - predicted[x]);
        if (y > top) sums.row_sad += sad(errors[0], errors[1], width);
        sums.column_sad += sad(error, error + 1, width - 1);
        sums.sse += sse(pixels, decoded.row(y) + left, width);
      }
      record.set_errors(left, top, sums);
    }
  }
}

}  // namespace kinetrace::hevc
