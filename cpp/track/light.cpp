#include "track/light.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "core/quantile.hpp"

namespace kinetrace::track {
namespace {

// The gain is measured in cells of this many pixels a side.
constexpr int kCell = 8;
// A cell that is brighter than this may be clipped, and tells nothing.
constexpr int kWhite = 245;
// A cell shows the background if its gain leaves a mean error under these levels, plus this share
// of its level.
constexpr float kNoise = 2, kUneven = 0.04;
// Light changes by less than this factor from one cell to the next.
constexpr float kSteepest = 1.15, kSteepestCovered = 1.1;
// Light falls on more than this share of the picture. A smaller patch may be plain clothes.
constexpr float kLeastPatch = 0.1;
// With more than this share of cells that do not show the background, the noise is strong.
constexpr float kMostUnfit = 0.8;

// A jump in the gain by this factor dazzles, unless there was one in the last kCalmSeconds: a
// flashing light must not blind the scene for good.
constexpr float kJump = 1.5;
constexpr double kCalmSeconds = 4, kLongestDazzle = 2;
// The exposure has settled when it has changed by less than kDrift a second for kSettleSeconds.
constexpr double kDrift = 0.25, kSettleSeconds = 0.35;

// Each cell's gain, or 0 where it is not known.
using Gains = Image<float>;

// Pixels are lit in 16 bits, with gains in steps of 1 / kUnit.
constexpr float kUnit = 2048, kMostGain = 7.9f;

std::int16_t to_fixed(float gain) { return std::clamp(gain, 0.0f, kMostGain) * kUnit + 0.5f; }
std::int16_t high_product(std::int16_t a, std::int16_t b) { return a * b >> 16; }

std::uint8_t lighten(std::uint8_t level, std::int16_t gain) {
  const std::int16_t twice = high_product((level + int(kBlack)) * 64, gain);
  const std::int16_t lit = (std::int16_t(twice + 1) >> 1) - int(kBlack);
  return std::min<std::int16_t>(std::max<std::int16_t>(lit, 0), 255);
}

void for_neighbours(const Gains& gains, int cell, const auto& visit) {
  const int x = cell % gains.width;
  if (x > 0) visit(cell - 1);
  if (x + 1 < gains.width) visit(cell + 1);
  if (cell >= gains.width) visit(cell - gains.width);
  if (cell + gains.width < std::ssize(gains.values)) visit(cell + gains.width);
}

Gains measure(const Grey& background, const Grey& picture) {
  Gains gains(picture.height / kCell, picture.width / kCell);
  std::vector<float> unfit;
  for (int row = 0; row < gains.height; ++row) {
    for (int column = 0; column < gains.width; ++column) {
      const auto cell = [&](const Grey& from) {
        std::array<std::uint8_t, kCell * kCell> pixels;
        for (int y = 0; y < kCell; ++y) {
          std::memcpy(&pixels[y * kCell], from.read().row(row * kCell + y) + column * kCell, kCell);
        }
        return pixels;
      };
      const auto was = cell(background), is = cell(picture);
      constexpr int kCount = kCell * kCell;
      std::uint16_t before = 0, now = 0;
      for (int i = 0; i < kCount; ++i) before += was[i], now += is[i];
      if (std::max(before, now) > kWhite * kCount) continue;
      const float gain = (now + kBlack * kCount) / (before + kBlack * kCount);
      int error = 0;
      const std::int16_t fixed = to_fixed(gain);
      for (int i = 0; i < kCount; ++i) error += std::abs(lighten(was[i], fixed) - is[i]);
      if (error < kNoise * kCount + kUneven * now) {
        gains.write().row(row)[column] = gain;
      } else {
        unfit.push_back(gain);
      }
    }
  }
  // Strong noise leaves no cell that fits, and then all get the same gain.
  if (unfit.size() > kMostUnfit * gains.values.size()) {
    std::ranges::fill(gains.values, ranked(std::move(unfit), 0.5));
  }
  return gains;
}

// Forgets the gains of small patches that no smooth path joins to the rest. Cells that are
// `covered` in the middle add nothing to a patch's size, and need a smoother path.
void drop_patches(Gains& gains, const Grey& covered) {
  struct Patch {
    std::vector<int> cells;
    int size = 0;
  };
  std::vector<float>& gain = gains.values;
  std::vector<std::uint8_t> seen(gain.size()), hidden;
  for (int y = 0; y < gains.height; ++y) {
    const std::uint8_t* row = covered.read().row(y * kCell + kCell / 2);
    for (int x = 0; x < gains.width; ++x) hidden.push_back(row[x * kCell + kCell / 2]);
  }
  std::vector<Patch> patches;
  int largest = 1;
  for (int start = 0; start < std::ssize(gain); ++start) {
    if (seen[start] || gain[start] == 0) continue;
    auto& [cells, size] = patches.emplace_back();
    cells.push_back(start), seen[start] = 1;
    for (std::size_t n = 0; n < cells.size(); ++n) {
      const int here = cells[n];
      size += !hidden[here];
      for_neighbours(gains, here, [&](int next) {
        if (seen[next]) return;
        const float most = hidden[here] || hidden[next] ? kSteepestCovered : kSteepest;
        if (gain[next] > most * gain[here] || gain[here] > most * gain[next]) return;
        seen[next] = 1;
        cells.push_back(next);
      });
    }
    largest = std::max(largest, size);
  }
  for (const auto& [cells, size] : patches) {
    if (size == largest || size > kLeastPatch * gain.size()) continue;
    for (const int cell : cells) gain[cell] = 0;
  }
}

// Gives each unknown cell the mean of the nearest known ones in four directions, weighted by their
// nearness. Cells with none in line take a second round.
void interpolate(Gains& gains) {
  std::vector<float>& gain = gains.values;
  for (int round = 0; round < 2 && std::ranges::count(gain, 0) > 0; ++round) {
    std::vector<float> sums(gain.size()), weights(gain.size());
    const auto sweep = [&](int cell, int step, int count) {
      float last = 0, distance = 0;
      for (; count > 0; --count, cell += step, ++distance) {
        if (gain[cell] > 0) {
          last = gain[cell], distance = 0;
        } else if (last > 0) {
          sums[cell] += last / distance, weights[cell] += 1 / distance;
        }
      }
    };
    const int height = gains.height, width = gains.width;
    for (int y = 0; y < height; ++y)
      sweep(y * width, 1, width), sweep((y + 1) * width - 1, -1, width);
    for (int x = 0; x < width; ++x)
      sweep(x, width, height), sweep((height - 1) * width + x, -width, height);
    for (std::size_t i = 0; i < gain.size(); ++i) {
      if (weights[i] > 0) gain[i] = sums[i] / weights[i];
    }
  }
  std::ranges::replace(gain, 0.0f, 1.0f);
}

// The two cells whose centres a pixel lies between, and the second one's weight.
struct Between {
  int first, second;
  std::int16_t weight;  // In steps of 2 to the -14.

  Between(int pixel, int cells) {
    // The slope goes on for half a cell beyond the outer centres.
    const float place = std::min((pixel + 0.5f) / kCell - 0.5f, cells - 0.5f);
    first = std::max(std::min<int>(place, cells - 2), 0), second = std::min(first + 1, cells - 1);
    weight = (place - first) * (1 << 14);
  }

  std::int16_t mix(std::int16_t a, std::int16_t b) const {
    return a + 4 * high_product(b - a, weight);
  }
};

}  // namespace

float relight(const Grey& background, const Grey& picture, const Grey& covered, Grey& lit) {
  Gains gains = measure(background, picture);
  if (gains.values.empty()) {
    lit = background;
    return 1;
  }
  drop_patches(gains, covered);
  interpolate(gains);
  const int width = lit.width;
  std::vector<Between> columns;
  for (int x = 0; x < width; ++x) columns.emplace_back(x, gains.width);
  Image<std::int16_t> wide(gains.height, width);
  std::vector<std::int16_t> cells(gains.width);
  for (int y = 0; y < gains.height; ++y) {
    std::transform(gains.read().row(y), gains.read().row(y + 1), cells.begin(), to_fixed);
    std::ranges::transform(columns, wide.write().row(y), [&](const Between& at) {
      return at.mix(cells[at.first], cells[at.second]);
    });
  }
  for (int y = 0; y < lit.height; ++y) {
    const Between at(y, gains.height);
    const std::int16_t *above = wide.read().row(at.first), *below = wide.read().row(at.second);
    const std::uint8_t* from = background.read().row(y);
    std::uint8_t* to = lit.write().row(y);
    for (int x = 0; x < width; ++x) to[x] = lighten(from[x], at.mix(above[x], below[x]));
  }
  return ranked(std::move(gains.values), 0.5);
}

bool Dazzle::push(float gain, double seconds) {
  const float factor = std::max(gain / gain_, gain_ / gain);
  gain_ = gain, since_jump_ += seconds;
  settled_ = factor <= 1 + kDrift * seconds ? settled_ + seconds : 0;
  if (factor > kJump && !dazzled_) dazzled_ = std::exchange(since_jump_, 0) > kCalmSeconds;
  dazzled_ &= settled_ < kSettleSeconds && since_jump_ < kLongestDazzle;
  return dazzled_;
}

}  // namespace kinetrace::track
