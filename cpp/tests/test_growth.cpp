#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "motion/growth.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

// The video goes in as two pieces, and the background is compared too: its last bits rarely show
// in a mask.
void check(int frames, int height, int width, Layout layout) {
  const kernels::Subtraction settings{random_int(0, 300) / 3.0f, random_int(0, 100) / 100.0f};
  const int step = random_int(1, 3), patterns = (frames + step - 1) / step;
  const int cut = random_int(0, patterns - 1);
  const Run run{random_int(1, 4)};
  const Frames<uint8_t> video(frames, height, width, layout);
  const Frames<uint8_t> masks(frames, height, width, layout), plain(frames, height, width, layout);
  const Frames<uint8_t> fused(patterns, height, width, Layout::packed);
  const Frames<uint8_t> last(1, height, width, layout, 1, 1);
  const Frames<float> levels(2, height, width, layout, 100, 100);

  motion::foreground(run, video.read(0, cut), levels.plane(), settings, masks.video(0, cut));
  motion::foreground(run, video.read(cut, frames), levels.plane(), settings,
                     masks.video(cut, frames));
  const Plane<float> second = levels.video(1, 2).frame(0);
  motion::growth_patterns(run, video.read(0, cut * step), second, last.plane(), settings, 0, step,
                          fused.video(0, cut));
  motion::growth_patterns(run, video.read(cut * step, frames), second, last.plane(), settings, 0,
                          step, fused.video(cut, patterns));
  motion::growth(run, masks.read(0, frames - 1), masks.read(1, frames), plain.video(1, frames));

  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      float level = 100;
      bool before = true;
      for (int t = 0; t < frames; ++t) {
        const float difference = video(t, y, x) - level;
        const bool now = std::abs(difference) > settings.threshold, grown = now && !before;
        level += settings.alpha * difference;
        CHECK(masks(t, y, x) == now);
        CHECK(t == 0 || plain(t, y, x) == grown);
        CHECK(t % step != 0 || fused(t / step, y, x) == grown);
        before = now;
      }
      CHECK(levels(0, y, x) == level && levels(1, y, x) == level && last(0, y, x) == before);
    }
  }
}

// Every format gives the scalar definition's masks, wherever `out` starts, and writes nothing else.
void check_formats(int width, float threshold) {
  constexpr int kFrames = kernels::kSubtractionDepth, kGuard = 64;
  const Frames<uint8_t> video(kFrames, 1, width, Layout::packed, 0, threshold < 1 ? 1 : 255);
  // Differences on both sides of the threshold, as close to it as floats come.
  const float near[] = {-threshold, std::nextafter(-threshold, -999.f),
                        std::nextafter(-threshold, 1.f)};
  std::vector<float> start(width);
  for (int x = 0; x < width; ++x) start[x] = near[x % 3], video(0, 0, x) = 0;
  using enum kernels::MaskFormat;
  for (const auto format : {bytes, streamed, bits}) {
    const int length = format == bits ? (width + 7) / 8 : width, offset = random_int(1, kGuard);
    const int pitch = (length + 2 * kGuard) / kGuard * kGuard;
    std::vector<uint8_t> out(kFrames * pitch + kGuard, 7), expected = out, mask(width);
    std::vector<float> levels = start;
    kernels::FrameRow rows[kFrames];
    for (int t = 0; t < kFrames; ++t) {
      rows[t] = {&video(t, 0, 0), &out[offset + t * pitch]};
      std::fill_n(&expected[offset + t * pitch], length, 0);
    }
    kernels::active().growth_patterns(rows, kFrames, levels.data(), mask.data(), width,
                                      {threshold, 0.25f, format});
    for (int x = 0; x < width; ++x) {
      float level = start[x];
      bool before = false;
      for (int t = 0; t < kFrames; ++t) {
        const float difference = video(t, 0, x) - level;
        const bool now = std::abs(difference) > threshold;
        const int place = format == bits ? x / 8 : x, shift = format == bits ? 7 - x % 8 : 0;
        expected[offset + t * pitch + place] |= (now && !before) << shift;
        level += 0.25f * difference, before = now;
      }
      CHECK(levels[x] == level && mask[x] == before);
    }
    CHECK(out == expected);
  }
}

void check_refusals() {
  const Frames<uint8_t> video(4, 2, 3, Layout::packed), turned(4, 3, 2, Layout::packed);
  const Frames<float> levels(1, 2, 3, Layout::packed);
  const auto refused = [&](int step, Video<uint8_t> out) {
    return throws<InputError>([&] {
      motion::growth_patterns({}, video.read(0, 4), levels.plane(), video.plane(), {}, 0, step,
                              out);
    });
  };
  CHECK(refused(0, video.video(0, 4)));
  CHECK(refused(1, video.video(0, 3)));
  CHECK(refused(1, turned.video(0, 4)));
}

}  // namespace

int main() {
  on_every_target([] {
    for (const Layout layout : kLayouts) {
      for (int width = 1; width < 100; ++width) {
        check(random_int(2, 40), random_int(1, 3), width, layout);
      }
      check(18, 2, 17001, layout);
    }
    for (int width = 1; width < 200; ++width) check_formats(width, random_int(1, 25500) / 100.0f);
    for (const float threshold : {0.0f, 1e-44f, 1e-25f, 1e-18f, 30.0f, 255.0f}) {
      check_formats(random_int(4096, 4200), threshold);
    }
  });
  check_refusals();
}
