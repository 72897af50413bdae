#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

// The input has no byte to spare, so that the sanitizer sees any read past it.
void check_rgb(int count, int step, int channel_step) {
  std::vector<uint8_t> bytes((count - 1) * step + 2 * std::abs(channel_step) + 1);
  std::vector<uint8_t> grey(count), rgb(3 * count), reversed(count);
  for (uint8_t& value : bytes) value = random_int(0, 255);
  const uint8_t* const first = &bytes[std::max(0, -2 * channel_step)];
  kernels::active().rgb_to_grey({first, 1, count, 0, step, channel_step, grey.data(), 0});
  kernels::active().pack_rgb({first, 1, count, 0, step, channel_step, rgb.data(), 0});
  kernels::active().reverse(grey.data(), reversed.data(), count);
  CHECK(std::equal(grey.begin(), grey.end(), reversed.rbegin()));
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < 3; ++c) CHECK(rgb[3 * i + c] == first[i * step + c * channel_step]);
    const int red = rgb[3 * i], green = rgb[3 * i + 1], blue = rgb[3 * i + 2];
    CHECK(grey[i] == std::lround((19595 * red + 38470 * green + 7471 * blue) / 65536.0));
    CHECK(std::abs(grey[i] - (0.299 * red + 0.587 * green + 0.114 * blue)) < 0.51);
  }
}

void check_range(int count) {
  std::vector<uint8_t> limited(count), full(count);
  for (int i = 0; i < count; ++i) limited[i] = i + count;
  kernels::active().expand_range(limited.data(), full.data(), count);
  for (int i = 0; i < count; ++i) {
    CHECK(full[i] == std::clamp(std::lround((limited[i] - 16) * 255 / 219.0), 0L, 255L));
  }
}

void check_depth(int bits) {
  const int count = 1 << bits, unit = count / 256;
  std::vector<std::uint16_t> deep(count);
  std::vector<uint8_t> from_full(count), from_limited(count);
  for (int i = 0; i < count; ++i) deep[i] = i;
  kernels::active().deep_to_grey(deep.data(), bits, true, from_full.data(), count);
  kernels::active().deep_to_grey(deep.data(), bits, false, from_limited.data(), count);
  for (int i = 0; i < count; ++i) {
    CHECK(from_full[i] == (i - i / 256 + unit / 2) / unit);
    const int limited = (i + unit / 2) / unit;
    CHECK(from_limited[i] == std::clamp(std::lround((limited - 16) * 255 / 219.0), 0L, 255L));
  }
}

}  // namespace

int main() {
  on_every_target([] {
    for (int count = 1; count < 200; ++count) {
      for (const int sign : {1, -1}) {
        for (const int step : {0, 3, 4, 6}) check_rgb(count, step, sign);
        check_rgb(count, 1, sign * count);
      }
      check_range(count);
    }
    for (const int bits : {9, 10, 12, 14, 16}) check_depth(bits);
  });
}
