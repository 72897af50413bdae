#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/error.hpp"
#include "describe/templates.hpp"
#include "meter/meter.hpp"
#include "meter/movement.hpp"
#include "meter/repeats.hpp"
#include "motion/change.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::meter;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

constexpr int kCount = 14;

const Request kEverything{{20, 0.05f},
                          [](std::size_t count) {
                            std::vector<std::size_t> all(count);
                            std::iota(all.begin(), all.end(), 0);
                            return all;
                          },
                          true,
                          true,
                          true};

Meter pushed(const Frames<uint8_t>& frames, int first, int end) {
  Meter meter;
  for (int t = first; t < end; ++t) meter.push(frames.read(0, kCount).frame(t), t / 8.0);
  return meter;
}

bool same(const Window& a, const Window& b) {
  return a.times == b.times && a.background.values == b.background.values &&
         a.masks.bytes == b.masks.bytes && a.vectors == b.vectors && a.edges == b.edges &&
         a.moves == b.moves && a.frames == b.frames &&
         std::memcmp(a.cameras.data(), b.cameras.data(), a.cameras.size() * sizeof a.cameras[0]) ==
             0 &&
         describe::person_templates({}, a.masks, a.times) ==
             describe::person_templates({}, b.masks, b.times);
}

// In noise every hint matters, so the searches of two windows are slow to agree.
void check_windows_are_clips(int height, int width, Layout layout) {
  const Frames<uint8_t> frames(kCount, height, width, layout);
  Meter meter = pushed(frames, 0, kCount);
  for (int i = 0; i < 6; ++i) {
    const int first = random_int(0, kCount - 2), end = random_int(first + 2, kCount);
    CHECK(same(meter.window({}, first / 8.0, end / 8.0, kEverything),
               pushed(frames, first, end).window({}, 0, 9, kEverything)));
  }
}

void check_an_abandoned_window_does_no_harm() {
  const Frames<uint8_t> frames(kCount, 40, 56, Layout::packed);
  const Window expected = pushed(frames, 2, kCount).window({}, 0, 9, kEverything);
  int polls = 0;
  for (bool abandoned = true; abandoned; ++polls) {
    Meter meter = pushed(frames, 0, kCount);
    meter.window({}, 0, 1, kEverything);
    const Run interrupted{1, [left = polls]() mutable {
                            if (left-- == 0) throw 0;
                          }};
    abandoned = throws<int>([&] { meter.window(interrupted, 1 / 8.0, 9, kEverything); });
    CHECK(same(meter.window({}, 2 / 8.0, 9, kEverything), expected));
  }
  CHECK(polls > kCount);
}

void check_changed_share(int height, int width, Layout layout) {
  const Frames<uint8_t> frames(2, height, width, layout);
  for (const int levels : {0, 15, 128, 255}) {
    double count = 0;
    for (int y = 0; y < height; ++y) {
      for (int x = 0; x < width; ++x) count += std::abs(frames(0, y, x) - frames(1, y, x)) > levels;
    }
    const auto video = frames.read(0, 2);
    CHECK(motion::changed_share(video.frame(0), video.frame(1), levels) ==
          count / (height * width));
  }
}

void check_watcher(int height, int width, Layout layout) {
  const Frames<uint8_t> frames(3, height, width, layout, 100, 102);
  const auto video = frames.read(0, 3);
  Watcher still(video.frame(0));
  CHECK(still.look(video.frame(1)) == 0 && still.look(video.frame(2)) == 0);
  // A spot that comes and goes has changed twice.
  for (int y = 8; y < 12; ++y) std::fill_n(&frames(1, y, 8), 4, 250);
  Watcher watcher(video.frame(0));
  CHECK(watcher.look(video.frame(1)) == 0);
  CHECK(watcher.changes().read().row(1)[1] > 12);
  CHECK(watcher.look(video.frame(2)) > 0);
}

}  // namespace

int main() {
  on_every_target([] {
    for (const Layout layout : kLayouts) {
      for (const auto& [height, width] : {std::pair{1, 1}, {3, 70}, {41, 57}}) {
        check_windows_are_clips(height, width, layout);
        check_changed_share(height, width, layout);
      }
      check_changed_share(130, 170, layout);
      check_watcher(41, 57, layout);
    }
  });
  check_an_abandoned_window_does_no_harm();

  using Flags = std::vector<bool>;
  CHECK(slow_repeats(std::vector{0.0, 0.1, 0.0, 0.0, 0.1}) == (Flags{1, 0, 1, 1, 0}));
  CHECK(slow_repeats(std::vector{0.0, 0.1, 0.1, 0.0, 0.1}) == Flags(5));
  CHECK(brief_repeats(std::vector{9.0, 0.0, 9.0, 9.0}) == (Flags{0, 1, 0, 0}));
  CHECK(brief_repeats(std::vector{0.0}) == Flags(1));
  CHECK(throws<InputError>([] { Meter().window({}, 0, 1, kEverything); }));
}
