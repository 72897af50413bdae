#include "draw/arrows.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cmath>
#include <vector>

#include "core/error.hpp"

namespace kinetrace::draw {
namespace {

constexpr double kHeadLength = 3.6, kHeadHalfWidth = 2.1, kShaftHalfWidth = 0.5;
constexpr double kFurthest = 1e6;  // pixels

// On a grid of 2x2 samples a pixel.
struct Point {
  int x, y;
};

// The samples of one row that a convex shape covers, inclusive.
struct Run {
  int first = INT_MAX, last = INT_MIN;

  void include(int from, int to) { first = std::min(first, from), last = std::max(last, to); }
  bool has(int x) const { return first <= x && x <= last; }
};

// The runs of a convex shape with its outline, where runs[0] is the row `top`.
template <std::size_t N>
void trace(const std::array<Point, N>& corners, int top, Run* runs) {
  for (std::size_t i = 0; i < N; ++i) {
    Point a = corners[i], b = corners[(i + 1) % N];
    if (a.y > b.y) std::swap(a, b);
    runs[b.y - top].include(b.x, b.x);
    // From the left corner, so that casting rounds down.
    const int left = std::min(a.x, b.x);
    const double slope = static_cast<double>(b.x - a.x) / std::max(b.y - a.y, 1);
    for (int y = a.y; y < b.y; ++y) {
      const double x = a.x - left + (y - a.y) * slope;
      runs[y - top].include(left + static_cast<int>(x + 0.501), left + static_cast<int>(x + 0.499));
    }
  }
}

}  // namespace

void paint_arrows(Plane<std::uint8_t> rgb, Plane<const double> arrows,
                  Plane<const std::uint8_t> colors, double scale) {
  if (arrows.width != 4 || colors.width != 3 || arrows.height != colors.height) {
    throw InputError("each arrow needs four numbers and a colour");
  }
  std::vector<Run> runs;
  for (int index = 0; index < arrows.height; ++index) {
    const double* arrow = arrows.row(index);
    const double half = std::sqrt(arrow[2] * arrow[2] + arrow[3] * arrow[3]);
    if (!(half > 0 &&
          std::abs(arrow[0]) + std::abs(arrow[1]) + half + std::abs(scale) < kFurthest)) {
      throw InputError("an arrow has no length, or is too far away");
    }
    const double dx = arrow[2] / half, dy = arrow[3] / half, neck = half - kHeadLength * scale;
    int top = INT_MAX, bottom = INT_MIN;
    const auto at = [&](double along, double aside) {
      const double x = arrow[0] + (along * dx - aside * scale * dy);
      const double y = arrow[1] + (along * dy + aside * scale * dx);
      const Point point{static_cast<int>(std::floor(2 * x)), static_cast<int>(std::floor(2 * y))};
      top = std::min(top, point.y & ~1), bottom = std::max(bottom, point.y | 1);
      return point;
    };
    const std::array shaft{at(-half, kShaftHalfWidth), at(neck, kShaftHalfWidth),
                           at(neck, -kShaftHalfWidth), at(-half, -kShaftHalfWidth)};
    const std::array head{at(neck, kHeadHalfWidth), at(half, 0), at(neck, -kHeadHalfWidth)};
    const int rows = bottom - top + 1;
    runs.assign(2 * rows, Run{});
    trace(shaft, top, &runs[0]);
    trace(head, top, &runs[rows]);

    const std::uint8_t* color = colors.row(index);
    for (int y = std::max(top / 2, 0); y <= std::min(bottom >> 1, rgb.height - 1); ++y) {
      const Run* own = &runs[2 * y - top];
      const Run upper[] = {own[0], own[rows]}, lower[] = {own[1], own[rows + 1]};
      Run all;
      for (const Run& run : {upper[0], upper[1], lower[0], lower[1]})
        all.include(run.first, run.last);
      const int end = std::min(all.last >> 1, rgb.width / 3 - 1);
      for (int x = std::max(all.first >> 1, 0); x <= end; ++x) {
        int covered = 0;
        for (const int sample : {2 * x, 2 * x + 1}) {
          covered += upper[0].has(sample) || upper[1].has(sample);
          covered += lower[0].has(sample) || lower[1].has(sample);
        }
        std::uint8_t* pixel = rgb.row(y) + 3 * x;
        for (int c = 0; c < 3; ++c)
          pixel[c] = (color[c] * covered + pixel[c] * (4 - covered) + 2) / 4;
      }
    }
  }
}

}  // namespace kinetrace::draw
