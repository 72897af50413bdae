#include "describe/templates.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/quantile.hpp"

namespace kinetrace::describe {
namespace {

using std::uint8_t;

constexpr double kTrimmedShare = 0.02;
constexpr double kMargin = 1.25;  // the square's side, in figure heights
constexpr double kFaint = 0.2;    // frames with less than this share of the usual area show nobody
constexpr double kTravel = 0.5;   // figure heights crossed before a clip counts as having a heading
constexpr int kCells = kTemplateCells * kTemplateCells, kValues = 4 * kCells + 6;

// Each byte's eight pixels, and how many are set.
struct Unpacked {
  float pixels[256][8]{}, count[256]{};

  constexpr Unpacked() {
    for (int i = 0; i < 256 * 8; ++i)
      count[i / 8] += pixels[i / 8][i % 8] = i / 8 >> (7 - i % 8) & 1;
  }
};
constexpr Unpacked kUnpacked;

// Adds `weight` to the sum of each set pixel of a row, and returns how many there are. Most of a
// mask is empty, which is passed over 64 pixels at a time.
float add_row(const uint8_t* bits, int bytes, float weight, float* __restrict sums) {
  float count = 0;
  for (int k = 0; k < bytes; ++k) {
    if (k % 8 == 0 && k + 8 <= bytes && std::memcmp(bits + k, "\0\0\0\0\0\0\0", 8) == 0) {
      k += 7;
    } else if (bits[k] != 0) {
      const float* pixels = kUnpacked.pixels[bits[k]];
#pragma GCC unroll 1
      for (int i = 0; i < 8; ++i) sums[8 * k + i] += weight * pixels[i];
      count += kUnpacked.count[bits[k]];
    }
  }
  return count;
}

// The position at which the running sum of `counts` reaches `amount`, which is above zero.
float position_of(const std::vector<float>& counts, double amount) {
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

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

// The slope of a straight line through a path, and the path's deviation from that line.
struct Trend {
  double slope = 0, deviation = 0;

  Trend(const std::vector<double>& times, const std::vector<double>& path) {
    const double middle = mean(times), centre = mean(path);
    double spread = 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      slope += (times[i] - middle) * (path[i] - centre);
      spread += (times[i] - middle) * (times[i] - middle);
    }
    slope = spread > 0 ? slope / spread : 0;
    for (std::size_t i = 0; i < times.size(); ++i) {
      const double off = path[i] - centre - slope * (times[i] - middle);
      deviation += off * off;
    }
    deviation = std::sqrt(deviation / times.size());
  }
};

// The mean and the deviation over time of each cell of a square.
class CellMoments {
 public:
  void add(Bits mask, float x, float y, float side) {
    float cells[kCells];
    sample_square(mask, x, y, side, {cells, kTemplateCells, kTemplateCells, kTemplateCells});
    for (int i = 0; i < kCells; ++i)
      sums_[i] += cells[i], squares_[i] += double{cells[i]} * cells[i];
    ++count_;
  }

  void append_maps(bool mirrored, std::vector<float>& out) const {
    Map means, deviations;
    for (int i = 0; i < kCells; ++i) {
      const int from = mirrored ? i + kTemplateCells - 1 - 2 * (i % kTemplateCells) : i;
      means[i] = sums_[from] / count_;
      deviations[i] = std::sqrt(std::max(squares_[from] / count_ - means[i] * means[i], 0.0));
    }
    // Unit length removes the amount of Growth, which depends on the frame rate.
    for (const Map& map : {means, deviations}) {
      const double length = std::max(std::sqrt(std::accumulate(map.begin(), map.end(), 0.0)), 0.5);
      for (const double cell : map) out.push_back(std::sqrt(cell) / length);
    }
  }

 private:
  using Map = std::array<double, kCells>;

  Map sums_{}, squares_{};
  double count_ = 0;
};

}  // namespace

Figure locate_figure(Bits mask) {
  std::vector<float> rows(mask.height), columns(8 * mask.width);
  std::vector<uint8_t> room(2 * mask.width + 1);
  uint8_t* __restrict solid = room.data();
  uint8_t* __restrict both = solid + mask.width;
  for (int y = 0; y + 1 < mask.height; ++y) {
    const uint8_t *upper = mask.row(y), *lower = mask.row(y + 1);
    uint8_t any = 0;
    for (int k = 0; k < mask.width; ++k) any |= both[k] = upper[k] & lower[k];
    if (any == 0) continue;
    for (int k = 0; k < mask.width; ++k) solid[k] = both[k] & (both[k] << 1 | both[k + 1] >> 7);
    rows[y] = add_row(solid, mask.width, 1, columns.data());
  }
  const double area = std::accumulate(rows.begin(), rows.end(), 0.0);
  if (area == 0) return {};
  // A square is counted at its top left pixel, half a pixel before its centre.
  const auto at = [&](const std::vector<float>& counts, double share) {
    return position_of(counts, share * area) + 0.5f;
  };
  return {static_cast<float>(area),       at(columns, 0.5),        at(columns, kTrimmedShare),
          at(columns, 1 - kTrimmedShare), at(rows, kTrimmedShare), at(rows, 1 - kTrimmedShare)};
}

void sample_square(Bits mask, float x, float y, float side, Plane<float> out) {
  const auto within = [](float position, int size) {
    return static_cast<int>(std::clamp(position, 0.0f, static_cast<float>(size)));
  };
  const float cell = side / out.width, left = x - side / 2, top = y - side / 2;
  const int first = within(left / 8, mask.width);
  const int bytes = within(std::ceil((left + side) / 8), mask.width) - first;
  // One more than the columns, for the running sums, and never fewer than two.
  std::vector<float> band(std::max(8 * bytes, 1) + 1);
  for (int i = 0; i < out.height; ++i) {
    const float from = top + i * cell, to = from + cell;
    std::ranges::fill(band, 0.0f);
    for (int row = within(from, mask.height); row < within(std::ceil(to), mask.height); ++row) {
      const float cover = std::min<float>(to, row + 1) - std::max<float>(from, row);
      add_row(mask.row(row) + first, bytes, cover, band.data() + 1);
    }
    std::partial_sum(band.begin(), band.end(), band.begin());
    float before = sum_to(band, left - 8 * first);
    for (int j = 0; j < out.width; ++j) {
      const float after = sum_to(band, left - 8 * first + (j + 1) * cell);
      out.row(i)[j] = std::max(0.0f, after - before) / (cell * cell);
      before = after;
    }
  }
}

std::vector<float> person_templates(const Run& run, const Masks& masks,
                                    std::span<const double> times) {
  std::vector<Figure> figures(masks.count);
  std::vector<double> areas;
  for (std::size_t t = 1; t < masks.count; ++t) {
    figures[t] = locate_figure(masks[t]);
    areas.push_back(figures[t].area);
    run.poll();
  }
  const double faint = kFaint * quantile(areas, 0.75);
  std::vector<std::size_t> seen;
  std::vector<double> heights;
  for (std::size_t t = 1; t < masks.count; ++t) {
    const Figure& figure = figures[t];
    if (figure.area <= faint) continue;
    seen.push_back(t);
    heights.push_back(std::max(figure.bottom - figure.top, 0.6f * (figure.right - figure.left)));
  }
  if (seen.empty()) return std::vector<float>(kValues);

  const double height = quantile(heights, 0.75);
  std::vector<double> when, across, down;
  CellMoments foreground, growth;
  for (const std::size_t t : seen) {
    const float x = figures[t].x, y = (figures[t].top + figures[t].bottom) / 2;
    when.push_back(times[t]), across.push_back(x / height), down.push_back(y / height);
    foreground.add(masks[t], x, y, kMargin * height);
    growth.add(masks.growth(t - 1).read(), x, y, kMargin * height);
    run.poll();
  }
  const Trend x(when, across), y(when, down);
  const double travel = x.slope * (when.back() - when.front());
  const double heading = (travel > kTravel) - (travel < -kTravel);

  std::vector<float> templates;
  foreground.append_maps(heading < 0, templates);
  growth.append_maps(heading < 0, templates);
  for (const double move :
       {std::abs(x.slope) / 2, heading / 4, x.slope, y.slope, 2 * x.deviation, 4 * y.deviation}) {
    templates.push_back(std::tanh(move) / 2);
  }
  return templates;
}

}  // namespace kinetrace::describe
