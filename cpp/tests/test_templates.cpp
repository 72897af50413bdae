#include <algorithm>
#include <cmath>

#include "describe/templates.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::describe;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

bool bit(Bits mask, int y, int x) { return mask.row(y)[x / 8] >> (7 - x % 8) & 1; }

Masks packed(const Frames<uint8_t>& pixels, int count) {
  Masks masks(count, pixels.plane().height, pixels.plane().width);
  for (int t = 0; t < count; ++t) masks.set(t, pixels.read(0, count).frame(t));
  return masks;
}

void check_packing(int height, int width, Layout layout) {
  const Frames<uint8_t> pixels(2, height, width, layout, 0, 1);
  const Masks masks = packed(pixels, 2), patterns = growth_patterns({}, masks, height, width);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < 8 * masks.row_bytes(); ++x) {
      CHECK(bit(masks[1], y, x) == (x < width && pixels(1, y, x)));
      CHECK(bit(patterns[0], y, x) == (x < width && pixels(1, y, x) && !pixels(0, y, x)));
    }
  }
}

void check_squares_are_area_means(int left, int top, int side) {
  constexpr int kHeight = 23, kWidth = 131, kCells = 4;
  const Frames<uint8_t> pixels(1, kHeight, kWidth, Layout::packed, 0, 1);
  for (int y = 0; y < kHeight; y += 2) std::fill_n(&pixels(0, y, 0), 100, 0);
  Image<float> out(kCells, kCells), expected(kCells, kCells);
  sample_square(packed(pixels, 1)[0], left + side / 2.0f, top + side / 2.0f, side, out.write());
  // At kCells times the size, every cell is whole pixels.
  for (int i = 0; i < kCells * side; ++i) {
    for (int j = 0; j < kCells * side; ++j) {
      const int y = top + i / kCells, x = left + j / kCells;
      if (y < 0 || y >= kHeight || x < 0 || x >= kWidth) continue;
      expected.write().row(i / side)[j / side] += pixels(0, y, x);
    }
  }
  for (int i = 0; i < kCells * kCells; ++i) {
    CHECK(std::abs(out.values[i] - expected.values[i] / (side * side)) < 1e-4);
  }
}

void check_a_figure_is_found_among_specks() {
  const Frames<uint8_t> pixels(2, 60, 80, Layout::packed);
  for (int y = 0; y < 60; ++y) {
    for (int x = 0; x < 80; ++x) {
      pixels(1, y, x) = y % 3 == 0 && x % 3 == 0;
      pixels(0, y, x) = pixels(1, y, x) || (y >= 9 && y < 49 && x >= 30 && x < 40);
    }
  }
  const Masks masks = packed(pixels, 2);
  const Figure figure = locate_figure(masks[0]);
  for (const float error :
       {figure.x - 35, figure.left - 30, figure.right - 40, figure.top - 9, figure.bottom - 49}) {
    CHECK(std::abs(error) <= 1.5);
  }
  CHECK(locate_figure(masks[1]).area == 0);
}

}  // namespace

int main() {
  for (const Layout layout : kLayouts) {
    for (const int width : {1, 7, 8, 9, 64, 131}) check_packing(3, width, layout);
  }
  for (int i = 0; i < 300; ++i) {
    check_squares_are_area_means(random_int(-70, 140), random_int(-20, 30), random_int(1, 90));
  }
  check_a_figure_is_found_among_specks();
}
