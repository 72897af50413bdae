#include "describe/figure.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace kinetrace::describe {
namespace {

constexpr double kTrimmedShare = 0.02;

// The position at which the running sum of `counts` reaches `amount`, which is above zero.
float position_of(const std::vector<int>& counts, double amount) {
  std::size_t i = 0;
  while (i + 1 < counts.size() && amount > counts[i]) amount -= counts[i++];
  return static_cast<float>(i + amount / counts[i]);
}

// The sum of the values up to a fractional position, from their running sums.
float sum_to(const std::vector<float>& running, float position) {
  const float clamped = std::clamp(position, 0.0f, static_cast<float>(running.size() - 1));
  const auto whole = std::min(static_cast<std::size_t>(clamped), running.size() - 2);
  return running[whole] + (clamped - whole) * (running[whole + 1] - running[whole]);
}

}  // namespace

Figure locate_figure(Plane<const std::uint8_t> mask) {
  std::vector<int> rows(mask.height), columns(mask.width);
  const int width = mask.width;
  for (int y = 0; y + 1 < mask.height; ++y) {
    const std::uint8_t* upper = mask.row(y);
    const std::uint8_t* lower = mask.row(y + 1);
    int* __restrict column = columns.data();
    int count = 0;
    for (int x = 0; x + 1 < width; ++x) {
      const int solid = upper[x] & upper[x + 1] & lower[x] & lower[x + 1] & 1;
      column[x] += solid;
      count += solid;
    }
    rows[y] = count;
  }
  const double area = std::accumulate(rows.begin(), rows.end(), 0.0);
  if (area == 0) return {};
  // A square is counted at its top left pixel, half a pixel before its centre.
  const auto at = [&](const std::vector<int>& counts, double share) {
    return position_of(counts, share * area) + 0.5f;
  };
  return {static_cast<float>(area),       at(columns, 0.5),        at(columns, kTrimmedShare),
          at(columns, 1 - kTrimmedShare), at(rows, kTrimmedShare), at(rows, 1 - kTrimmedShare)};
}

void sample_square(Plane<const std::uint8_t> mask, float x, float y, float side, Plane<float> out) {
  const auto within = [](float position, int size) {
    return static_cast<int>(std::clamp(position, 0.0f, static_cast<float>(size)));
  };
  const float cell = side / out.width, left = x - side / 2, top = y - side / 2;
  const int first = within(left, mask.width);
  const int width = within(std::ceil(left + side), mask.width) - first;
  // One more than the columns, for the running sums, and never fewer than two.
  std::vector<float> band(std::max(width, 1) + 1);
  for (int i = 0; i < out.height; ++i) {
    const float from = top + i * cell, to = from + cell;
    std::fill(band.begin(), band.end(), 0.0f);
    for (int row = within(from, mask.height); row < within(std::ceil(to), mask.height); ++row) {
      const float cover = std::min<float>(to, row + 1) - std::max<float>(from, row);
      const std::uint8_t* pixels = mask.row(row) + first;
      float* __restrict sums = band.data() + 1;
      for (int k = 0; k < width; ++k) sums[k] += cover * pixels[k];
    }
    std::partial_sum(band.begin(), band.end(), band.begin());
    for (int j = 0; j < out.width; ++j) {
      const float start = left - first + j * cell;
      out.row(i)[j] =
          std::max(0.0f, sum_to(band, start + cell) - sum_to(band, start)) / (cell * cell);
    }
  }
}

}  // namespace kinetrace::describe
