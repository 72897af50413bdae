#include <algorithm>
#include <cmath>

#include "motion/exposure.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;
using std::uint8_t;

namespace {

// Whether the frame had another exposure, which is then undone.
bool match_exposure(const Frames<uint8_t>& frame, const Frames<uint8_t>& background) {
  const auto behind = background.read(0, 1).frame(0);
  const auto exposure = motion::find_exposure(motion::sample_patches(frame.read(0, 1).frame(0)),
                                              motion::sample_patches(behind));
  if (exposure) motion::undo_exposure(*exposure, frame.plane(), behind);
  return exposure.has_value();
}

// The frame is the background at another exposure, but for a dark figure in its top rows.
void check_restored(float gain, float offset, Layout layout) {
  constexpr int kHeight = 61, kWidth = 83, kFigureRows = 12, kFigure = 60;
  const Frames<uint8_t> background(1, kHeight, kWidth, layout, 90, 230);
  const Frames<uint8_t> frame(1, kHeight, kWidth, layout);
  const auto truth = [&](int y, int x) { return y < kFigureRows ? kFigure : background(0, y, x); };
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) {
      frame(0, y, x) = std::clamp<long>(std::lround(gain * truth(y, x) + offset), 0, 255);
    }
  }
  const bool differs = gain != 1 || offset != 0;
  CHECK(match_exposure(frame, background) == differs);
  for (int y = 0; y < kHeight; ++y) {
    for (int x = 0; x < kWidth; ++x) CHECK(std::abs(frame(0, y, x) - truth(y, x)) <= 8);
  }
}

}  // namespace

int main() {
  for (const Layout layout : kLayouts) {
    check_restored(1, 0, layout);
    check_restored(0.8f, 0, layout);
    check_restored(1.2f, 0, layout);
    check_restored(1, -30, layout);
    for (const int side : {1, 3, 4, 5, 40}) {
      const Frames<uint8_t> frame(1, side, 9, layout, 120, 120), flat(1, side, 9, layout, 100, 100);
      const bool measurable = side >= 4;
      CHECK(match_exposure(frame, flat) == measurable);
      CHECK(frame(0, side - 1, 8) == (measurable ? 100 : 120));
    }
  }
}
