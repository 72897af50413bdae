#include "motion/exposure.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <vector>

namespace kinetrace::motion {
namespace {

// The grid has this many by this many patches, each kPatch pixels a side.
constexpr int kGrid = 16, kPatch = 4;
static_assert(kGrid * kGrid == Patches{}.size());
// These are in grey levels. A patch this near to black or white may be clipped, and tells nothing.
constexpr float kClipped = 4;
// A patch agrees with an exposure if it is this near to what that predicts.
constexpr float kTolerance = 4;
// Most frames are this near to the background in most patches, and need no fit.
constexpr float kSteady = 2;
// An exposure that changes no patch by more than this is left alone, as it makes no foreground.
constexpr float kLeastChange = 10;
// Patches whose levels spread less than this cannot tell a gain from an offset.
constexpr float kLeastSpread = 4;
// A greater gain, either way, is more likely something plain that covers the view.
constexpr float kMostGain = 2.5f;
constexpr int kRefits = 3;

// A patch's mean in each picture.
struct Sample {
  float frame, background;
};
using Samples = std::vector<Sample>;

float change(Exposure e, Sample s) {
  return std::abs(e.gain * s.background + e.offset - s.background);
}
float error(Exposure e, Sample s) { return std::abs(e.gain * s.background + e.offset - s.frame); }

// The patches that are clipped in neither picture.
Samples usable(const Patches& frame, const Patches& background) {
  Samples samples;
  samples.reserve(frame.size());
  for (std::size_t i = 0; i < frame.size(); ++i) {
    const float a = frame[i] / float{kPatch * kPatch}, b = background[i] / float{kPatch * kPatch};
    if (std::min(a, b) > kClipped && std::max(a, b) < 255 - kClipped) samples.push_back({a, b});
  }
  return samples;
}

float median(Samples& samples, const auto& value) {
  const auto middle = samples.begin() + samples.size() / 2;
  std::ranges::nth_element(samples, middle, {}, value);
  return value(*middle);
}

// Whether at least half of the samples are within `tolerance` of the exposure.
bool explains(Exposure exposure, const Samples& samples, float tolerance) {
  const auto agrees = [&](Sample s) { return error(exposure, s) <= tolerance; };
  return 2 * std::ranges::count_if(samples, agrees) >= std::ssize(samples);
}

// Least squares on the samples that `guess` fits better than most, drawn towards its gain. The sums
// are exact, so the samples' order does not matter.
Exposure refit(Exposure guess, Samples& samples) {
  const float reach = 2 * median(samples, [&](Sample s) { return error(guess, s); });
  double count = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (const Sample s : samples) {
    if (error(guess, s) > reach) continue;
    count += 1, x += s.background, y += s.frame;
    xx += double{s.background} * s.background, xy += double{s.background} * s.frame;
  }
  const double prior = count * kLeastSpread * kLeastSpread;
  const double gain = (xy - x * y / count + prior * guess.gain) / (xx - x * x / count + prior);
  return {static_cast<float>(gain), static_cast<float>((y - gain * x) / count)};
}

}  // namespace

void undo_exposure(Exposure exposure, Plane<std::uint8_t> frame,
                   Plane<const std::uint8_t> background) {
  std::array<std::uint8_t, 256> levels;
  for (int level = 0; level < 256; ++level) {
    levels[level] = std::clamp((level - exposure.offset) / exposure.gain, 0.0f, 255.0f) + 0.5f;
  }
  for (int y = 0; y < frame.height; ++y) {
    std::uint8_t* pixels = frame.row(y);
    const std::uint8_t* behind = background.row(y);
    for (int x = 0; x < frame.width; ++x) {
      // A clipped pixel gives only a bound, and shows the background if that lies beyond it.
      const std::uint8_t level = levels[pixels[x]];
      pixels[x] = pixels[x] >= 255 - kClipped ? std::max(level, behind[x])
                  : pixels[x] <= kClipped     ? std::min(level, behind[x])
                                              : level;
    }
  }
}

Patches sample_patches(Plane<const std::uint8_t> picture) {
  Patches patches{};
  if (std::min(picture.height, picture.width) < kPatch) return patches;
  const auto place = [](int index, int side) {
    return static_cast<int>(std::int64_t{side - kPatch} * (2 * index + 1) / (2 * kGrid));
  };
  for (int i = 0; i < kGrid * kGrid; ++i) {
    const int top = place(i / kGrid, picture.height), left = place(i % kGrid, picture.width);
    std::uint8_t pixels[kPatch * kPatch];
    for (int y = 0; y < kPatch; ++y)
      std::memcpy(pixels + y * kPatch, picture.row(top + y) + left, kPatch);
    patches[i] = std::accumulate(std::begin(pixels), std::end(pixels), std::uint16_t{0});
  }
  return patches;
}

std::optional<Exposure> find_exposure(const Patches& frame, const Patches& background) {
  Samples samples = usable(frame, background);
  if (std::ssize(samples) < kGrid * kGrid / 8 || explains({1, 0}, samples, kSteady)) {
    return std::nullopt;
  }
  Exposure exposure{median(samples, [](Sample s) { return s.frame / s.background; }), 0};
  for (int i = 0; i < kRefits; ++i) exposure = refit(exposure, samples);
  const bool plausible = exposure.gain < kMostGain && exposure.gain > 1 / kMostGain;
  const auto matters = [&](Sample s) { return change(exposure, s) > kLeastChange; };
  if (!plausible || std::ranges::none_of(samples, matters) ||
      !explains(exposure, samples, kTolerance))
    return std::nullopt;
  return exposure;
}

}  // namespace kinetrace::motion
