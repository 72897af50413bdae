#include "describe/templates.hpp"

#include <algorithm>
#include <array>
#include <bit>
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

using Floats = float __attribute__((vector_size(16)));

// How many of a byte's first 1 to 8 pixels are set, or a weighted sum of such counts.
struct ByteCounts {
  Floats low, high;

  float operator[](int i) const { return i < 4 ? low[i] : high[i - 4]; }
};
const std::array<ByteCounts, 256> kCounts = [] {
  std::array<ByteCounts, 256> counts{};
  for (unsigned byte = 0; byte < 256; ++byte) {
    for (int i = 0; i < 4; ++i) {
      counts[byte].low[i] = std::popcount(byte >> (7 - i));
      counts[byte].high[i] = std::popcount(byte >> (3 - i));
    }
  }
  return counts;
}();

// The set pixels of some rows of a mask, summed from the left.
class RunningSums {
 public:
  explicit RunningSums(int bytes) : within_(bytes + 1), before_(bytes + 1) {}

  void clear() { std::ranges::fill(within_, ByteCounts{}); }

  // Most of a mask is empty, which is passed over 64 pixels at a time.
  void add(const uint8_t* row, float weight) {
    ByteCounts* __restrict sums = within_.data();
    const auto add_byte = [&](int k) {
      sums[k].low += weight * kCounts[row[k]].low, sums[k].high += weight * kCounts[row[k]].high;
    };
    const int count = bytes();
    int k = 0;
    for (; k + 8 <= count; k += 8) {
      std::uint64_t word;
      std::memcpy(&word, row + k, 8);
      if (word == 0) continue;
      for (int i = 0; i < 8; ++i) add_byte(k + i);
    }
    for (; k < count; ++k) add_byte(k);
  }

  // Call it after the last `add`.
  void finish() {
    for (int k = 0; k < bytes(); ++k) before_[k + 1] = before_[k] + within_[k][7];
  }

  // The sum of the columns left of column x, which may be the one past the last.
  double left_of(int x) const { return before_[x / 8] + (x % 8 ? within_[x / 8][x % 8 - 1] : 0); }

  // The same at any position, in or outside the mask.
  double left_of(float position) const {
    const float x = std::clamp(position, 0.0f, 8.0f * bytes());
    const int whole = static_cast<int>(x);
    return left_of(whole) + (x - whole) * (left_of(whole + 1) - left_of(whole));
  }

 private:
  int bytes() const { return static_cast<int>(within_.size()) - 1; }

  std::vector<ByteCounts> within_;
  std::vector<double> before_;
};

// Unlike std::popcount, a loop over this is vectorised on every CPU.
uint8_t count_bits(uint8_t byte) {
  const uint8_t pairs = byte - (byte >> 1 & 0x55), fours = (pairs & 0x33) + (pairs >> 2 & 0x33);
  return (fours + (fours >> 4)) & 15;
}

// Where a running sum over `count` pixels reaches `amount`, which is above zero and below its end.
float position_of(double amount, int count, const auto& sum_before) {
  int low = 0, high = count;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (sum_before(middle) < amount ? low : high) = middle;
  }
  return low + (amount - sum_before(low)) / (sum_before(high) - sum_before(low));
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
  RunningSums columns(mask.width);
  std::vector<double> above(mask.height);
  std::vector<uint8_t> room(2 * mask.width + 1);
  uint8_t* __restrict solid = room.data();
  uint8_t* __restrict both = solid + mask.width;
  for (int y = 0; y + 1 < mask.height; ++y) {
    const uint8_t *upper = mask.row(y), *lower = mask.row(y + 1);
    uint8_t any = 0;
    int count = 0;
    for (int k = 0; k < mask.width; ++k) any |= both[k] = upper[k] & lower[k];
    if (any != 0) {
      for (int k = 0; k < mask.width; ++k) {
        solid[k] = both[k] & (both[k] << 1 | both[k + 1] >> 7);
        count += count_bits(solid[k]);
      }
      columns.add(solid, 1);
    }
    above[y + 1] = above[y] + count;
  }
  const double area = above.back();
  if (area == 0) return {};
  columns.finish();
  // A square is counted at its top left pixel, half a pixel before its centre.
  const auto x = [&](double share) {
    return position_of(share * area, 8 * mask.width, [&](int i) { return columns.left_of(i); }) +
           0.5f;
  };
  const auto y = [&](double share) {
    return position_of(share * area, mask.height - 1, [&](int i) { return above[i]; }) + 0.5f;
  };
  return {static_cast<float>(area), x(0.5),           x(kTrimmedShare),
          x(1 - kTrimmedShare),     y(kTrimmedShare), y(1 - kTrimmedShare)};
}

void sample_square(Bits mask, float x, float y, float side, Plane<float> out) {
  const auto within = [](float position, int size) {
    return static_cast<int>(std::clamp(position, 0.0f, static_cast<float>(size)));
  };
  const float cell = side / out.width, left = x - side / 2, top = y - side / 2;
  const int first = within(left / 8, mask.width);
  RunningSums band(within(std::ceil((left + side) / 8), mask.width) - first);
  for (int i = 0; i < out.height; ++i) {
    const float from = top + i * cell, to = from + cell;
    band.clear();
    for (int row = within(from, mask.height); row < within(std::ceil(to), mask.height); ++row) {
      band.add(mask.row(row) + first, std::min<float>(to, row + 1) - std::max<float>(from, row));
    }
    band.finish();
    double before = band.left_of(left - 8 * first);
    for (int j = 0; j < out.width; ++j) {
      const double after = band.left_of(left - 8 * first + (j + 1) * cell);
      out.row(i)[j] = std::max(0.0f, static_cast<float>(after - before)) / (cell * cell);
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
