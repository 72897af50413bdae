#include <algorithm>

#include "core/error.hpp"
#include "kernels/kernels.hpp"
#include "motion/background.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

std::vector<Plane<const uint8_t>> planes_of(Video<const uint8_t> video) {
  std::vector<Plane<const uint8_t>> planes;
  for (int t = 0; t < video.frames; ++t) planes.push_back(video.frame(t));
  return planes;
}

void check(int depth, int height, int width, Layout layout) {
  const int low = random_int(0, 1) * random_int(0, 255);
  const int high = std::min(255, low + (1 << random_int(0, 8)));
  const Frames<uint8_t> video(depth, height, width, layout, low, high);
  const Frames<uint8_t> median(1, height, width, Layout::packed);
  const Frames<uint8_t> floor(1, height, width, layout, 0, 15);
  const Frames<std::uint32_t> below(kernels::kTallyLevels, height, width, layout, 1000, 1000);
  const int spacing = random_int(1, 16);
  const Run run{random_int(1, 4)};
  const auto samples = planes_of(video.read(0, depth));

  motion::median(run, samples, median.plane());
  motion::tally(run, samples, floor.read(0, 1).frame(0), spacing,
                below.video(0, kernels::kTallyLevels));

  std::vector<int> sorted(depth);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      for (int t = 0; t < depth; ++t) sorted[t] = video(t, y, x);
      std::ranges::sort(sorted);
      CHECK(median(0, y, x) == sorted[(depth - 1) / 2]);
      for (int k = 0; k < kernels::kTallyLevels; ++k) {
        const int level = floor(0, y, x) + (k + 1) * spacing;
        CHECK(below(k, y, x) == 1000 + (std::ranges::lower_bound(sorted, level) - sorted.begin()));
      }
    }
  }
}

void check_refusals() {
  const Frames<uint8_t> video(256, 2, 3, Layout::packed), out(1, 2, 3, Layout::packed),
      turned(1, 3, 2, Layout::packed);
  const auto refused = [&](int depth, Plane<uint8_t> to) {
    return throws<InputError>([&] { motion::median({}, planes_of(video.read(0, depth)), to); });
  };
  CHECK(refused(0, out.plane()));
  CHECK(refused(256, out.plane()));
  CHECK(refused(5, turned.plane()));
}

}  // namespace

int main() {
  on_every_target([] {
    for (const Layout layout : kLayouts) {
      for (const int depth : {1, 2, 3, 4, 25, 51, 128, 254, 255}) {
        for (const int width : {1, 63, 128, 131}) check(depth, random_int(1, 3), width, layout);
      }
      check(5, 3, 4999, layout);
    }
  });
  check_refusals();
}
