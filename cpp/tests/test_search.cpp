#include <cmath>

#include "core/error.hpp"
#include "motion/level.hpp"
#include "motion/search.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

// The vectors of `frames`, pushed `piece` frames at a time.
std::vector<float> search(const Frames<uint8_t>& frames, int count, int piece, int threads) {
  const int height = frames.plane().height, width = frames.plane().width;
  const int rows = count_blocks(height), values = 2 * count_blocks(width);
  std::vector<float> vectors(count * rows * values, NAN);
  motion::MotionSearch searcher(height, width);
  for (int first = 0; first < count; first += piece) {
    const int end = std::min(first + piece, count);
    searcher.push(
        {threads}, frames.read(first, end),
        {&vectors[first * rows * values], end - first, rows, values, rows * values, values});
  }
  return vectors;
}

// Random pixels send the search in every direction, over every edge.
void check_all_ways_agree(int height, int width, Layout layout) {
  constexpr int kCount = 9;
  const Frames<uint8_t> frames(kCount, height, width, layout);
  kernels::select_target("scalar");
  const std::vector<float> expected = search(frames, kCount, kCount, 1);
  on_every_target(
      [&] { CHECK(search(frames, kCount, random_int(1, kCount), random_int(1, 4)) == expected); });
}

void check_pan(int dx, int dy) {
  constexpr int kHeight = 120, kWidth = 160, kMargin = 30;
  const Frames<uint8_t> scene(1, kHeight + 2 * kMargin, kWidth + 2 * kMargin, Layout::packed);
  const Frames<uint8_t> frames(2, kHeight, kWidth, Layout::padded);
  for (int t = 0; t < 2; ++t) {
    for (int y = 0; y < kHeight; ++y) {
      for (int x = 0; x < kWidth; ++x) {
        frames(t, y, x) = scene(0, kMargin + y - t * dy, kMargin + x - t * dx);
      }
    }
  }
  const std::vector<float> vectors = search(frames, 2, 2, 1);
  int right = 0;
  for (std::size_t i = vectors.size() / 2; i < vectors.size(); i += 2) {
    right += std::abs(vectors[i] - dx) + std::abs(vectors[i + 1] - dy) < 0.25f;
  }
  // Up to a fifth of the blocks have only just come into view.
  CHECK(right > 0.75 * count_blocks(kHeight) * count_blocks(kWidth));
}

}  // namespace

int main() {
  for (const Layout layout : kLayouts) {
    for (const int side : {1, 7, 8, 9, 33}) check_all_ways_agree(side, random_int(1, 70), layout);
    check_all_ways_agree(random_int(60, 130), random_int(60, 130), layout);
    check_all_ways_agree(300, 2, layout);
  }
  on_every_target([] {
    check_pan(0, 0);
    check_pan(3, -2);
    check_pan(-17, 6);
  });
  CHECK(throws<InputError>([] { motion::MotionSearch(0, 5); }));
}
