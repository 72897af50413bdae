#include "meter/repeats.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/quantile.hpp"

namespace kinetrace::meter {
namespace {

// A picture jumps if this share of its pixels changes. A repeat has under this much of the usual
// jump.
constexpr double kJump = 0.002, kSlowShare = 0.05;
// A frame is a repeat if it moves less than this share of the frames within reach on both sides.
constexpr double kBriefShare = 0.15;
constexpr int kReach = 5;  // enough for 5 frames a second stored as 30

}  // namespace

std::vector<bool> slow_repeats(std::span<const double> shares) {
  const std::vector<bool> none(shares.size());
  std::vector<double> jumps, rests;
  std::size_t adjacent = 0;
  for (std::size_t t = 0; t < shares.size(); ++t) {
    if (shares[t] <= kJump) continue;
    jumps.push_back(shares[t]);
    adjacent += t > 0 && shares[t - 1] > kJump;
  }
  if (jumps.size() < 2 || 4 * adjacent >= jumps.size()) return none;
  const double most = std::min(kJump, kSlowShare * quantile(jumps, 0.5));
  std::vector<bool> repeats;
  for (const double share : shares) {
    repeats.push_back(share <= most);
    if (share <= most) rests.push_back(share);
  }
  return !rests.empty() && quantile(rests, 0.5) < kJump / 10 ? repeats : none;
}

std::vector<bool> brief_repeats(std::span<const double> motion) {
  const std::ptrdiff_t count = std::ssize(motion), period = std::max(2 * count - 2, {1});
  // Past either end, the frames are mirrored.
  const auto peak = [&](std::ptrdiff_t t, int direction) {
    double most = 0;
    for (int step = 1; step <= kReach; ++step) {
      const std::ptrdiff_t place = std::abs(t + direction * step) % period;
      most = std::max(most, motion[std::min(place, period - place)]);
    }
    return most;
  };
  std::vector<bool> repeats;
  for (std::ptrdiff_t t = 0; t < count; ++t) {
    repeats.push_back(motion[t] < kBriefShare * std::min(peak(t, -1), peak(t, 1)));
  }
  return repeats;
}

}  // namespace kinetrace::meter
