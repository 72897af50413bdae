#include <algorithm>
#include <cmath>

#include "kernels/kernels.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

void check_luma(int count) {
  std::vector<uint8_t> rgb(3 * count), grey(count);
  for (uint8_t& value : rgb) value = random_int(0, 255);
  kernels::active().rgb_to_grey(rgb.data(), grey.data(), count);
  for (int i = 0; i < count; ++i) {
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

}  // namespace

int main() {
  on_every_target([] {
    for (int count = 0; count < 300; ++count) {
      check_luma(count);
      check_range(count);
    }
  });
}
