#include "track/steadiness.hpp"

#include <array>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "core/quantile.hpp"

namespace kinetrace::track {
namespace {

// Pictures are compared at about this many pixels, in square tiles, up to kReach pixels away.
constexpr double kPixels = 14'000;
constexpr int kTile = 16, kReach = 5, kPitch = 12;
// Detail is stored about this level, and a change of 1% in brightness is one step.
constexpr int kPlain = 128;
// Brightness is compared with the mean of this many pixels around, plus kDark levels.
constexpr int kAround = 7 * 7, kDark = 16;
// A tile has detail if its mean is over this many steps.
constexpr float kLeastDetail = 1.2f;
// A tile is found if its error is under this share of the detail on both sides. Unrelated tiles
// leave about 0.6.
constexpr float kFound = 0.42f;
// One error is clearly greater than another by this factor.
constexpr float kClearly = 1.3f;
// Shifts are averaged over this time. The camera has moved when that mean passes a share of the
// picture's size, which is lower if it was already moving.
constexpr float kDriftSeconds = 0.4f, kStartShare = 0.02f, kGoOnShare = 0.007f;
// The camera has moved if under this share of the tiles that tell are still.
constexpr float kStillShare = 0.2f;
// A verdict needs this share of all tiles. In a tiny picture one subject covers that many, so it
// needs kLeastTiles too, or nearly all that there are.
constexpr float kQuorum = 0.35f, kLeastTiles = 20, kNearlyAll = 0.85f;
// In a cut, the share of the detail that is found falls at once from over the first to under the
// second.
constexpr float kBeforeCut = 0.4f, kAfterCut = 0.12f;
// A shake is remembered, an anchor is kept, and a camera must rest to count as fixed, for these
// seconds. Pictures that are lost more often than once in kShortestShot are a fast move, not cuts.
constexpr float kShakeSeconds = 10, kAnchorSeconds = 3, kRestSeconds = 1.5f, kShortestShot = 0.55f;
// A camera that jumps by kJolt pixels between two pictures may have been knocked, if it had been
// fixed for kKnockSeconds or for its first kTrustSeconds. While it swings, its moves are cuts.
constexpr float kJolt = 2, kKnockSeconds = 3.5f, kTrustSeconds = 1, kSwingSeconds = 0.7f;
// This share of all tiles, if still, is a fixed part of the scene and not a caption.
constexpr float kShoreShare = 0.08f;
// A tile that is not found is only noisy if its coarse pattern changed by under this share of its
// detail.
constexpr float kNoisy = 0.9f;

int error(const std::uint8_t* a, const std::uint8_t* b, int stride) {
  int sum = 0;
  for (int y = 0; y < kTile; ++y, a += stride, b += stride) {
    // Unrolled, the loop would not become one vector instruction.
#pragma GCC unroll 1
    for (int x = 0; x < kTile; ++x) sum += std::abs(a[x] - b[x]);
  }
  return sum;
}

int detail(const std::uint8_t* tile, int stride) {
  int sum = 0;
  for (int y = 0; y < kTile; ++y, tile += stride) {
#pragma GCC unroll 1
    for (int x = 0; x < kTile; ++x) sum += std::abs(tile[x] - kPlain);
  }
  return sum;
}

struct Match {
  int x = 0, y = 0, error = 0;
  bool distinct = true;  // False on a straight edge, which matches all along itself.
};

Match search(const std::uint8_t* tile, const std::uint8_t* place, int stride, int enough) {
  const auto at = [&](int x, int y) { return error(tile, place + y * stride + x, stride); };
  Match best{0, 0, at(0, 0)};
  if (const int unmoved = best.error; unmoved > enough) {
    for (int y = -kReach; y <= kReach; ++y) {
      for (int x = -kReach; x <= kReach; ++x) {
        const int here = at(x, y);
        if (here < best.error && kClearly * here < unmoved) best = {x, y, here};
      }
    }
  }
  for (const auto [x, y] : {std::array{3, 0}, {0, 3}, {2, 2}, {2, -2}}) {
    const int way = best.x * x + best.y * y > 0 ? -1 : 1;
    const auto within = [](int shift) { return std::clamp(shift, -kReach, kReach); };
    best.distinct &= at(within(best.x + way * x), within(best.y + way * y)) > kClearly * best.error;
  }
  return best;
}

}  // namespace

Steadiness CameraWatcher::push(const Grey& picture, float seconds) {
  find_detail(picture);
  if (anchor_.values.empty()) {
    drop_anchor();
    since_gone_ = kKnockSeconds - kTrustSeconds;
    return {};
  }
  const bool was_fixed = since_moved_ > kRestSeconds;
  const Votes votes = vote(seconds);
  for (float* clock : {&anchor_age_, &since_moved_, &since_lost_, &since_gone_, &since_knock_}) {
    *clock += seconds;
  }
  const int telling = votes.still + votes.moved + votes.lost;
  const bool quorum =
      telling > std::max(kQuorum * votes.all, std::min(kLeastTiles, kNearlyAll * votes.all));
  const float found = quorum ? 1 - float(votes.lost) / votes.detailed : found_;
  // Water may fill most of the picture, but it leaves a shore.
  const bool shore = votes.still > std::max<float>(votes.moved, kShoreShare * votes.all);
  const bool gone = quorum && votes.still < kStillShare * telling && !shore;
  const bool lost = gone && found < kAfterCut;
  // A pan takes the tiles out of reach too, but has shifted them before.
  const bool replaced = lost && std::hypot(shift_.x, shift_.y) < kReach / 2.0f + shake_ &&
                        found_ > kBeforeCut && since_lost_ > kShortestShot;
  const bool sudden = jolted_ || votes.lost > votes.moved;
  if (gone && sudden && since_gone_ > kKnockSeconds) since_knock_ = 0;
  const bool knocked = gone && since_knock_ < kSwingSeconds;
  const bool cut = was_fixed && (replaced || knocked);
  if (lost) since_lost_ = 0;
  if (gone) since_gone_ = 0;
  if (gone && !cut) since_moved_ = 0;
  found_ = found;
  if (gone || since_knock_ < kSwingSeconds || anchor_age_ > kAnchorSeconds) drop_anchor();
  return {since_moved_ > kRestSeconds, cut};
}

// Each pixel's brightness as a share of that around it, which light does not change.
void CameraWatcher::find_detail(const Grey& picture) {
  const int scale = std::max(1.0, std::round(std::sqrt(picture.values.size() / kPixels)));
  if (small_.values.empty()) {
    detail_ = small_ = reduced(picture.read(), scale);
    fine_ = around_ = {small_.height, small_.width};
  }
  shrink(picture.read(), scale, small_);
  filter<1>(small_, fine_, 1, std::plus{});
  filter<3>(small_, around_, 3, std::plus{});
  const std::uint16_t *fine = fine_.values.data(), *around = around_.values.data();
  const std::uint8_t* own = small_.values.data();
  std::uint8_t* out = detail_.values.data();
  for (int i = 0, count = std::ssize(small_.values); i < count; ++i) {
    const float level = (fine[i] + 3 * own[i]) * (1 / 12.0f), mean = around[i] * (1.0f / kAround);
    // Less is made of the noise in the dark, and one strong edge does not decide for its tile.
    const std::int16_t steps = static_cast<int>(100 * (level - mean) / (mean + kDark));
    out[i] = kPlain + std::clamp<std::int16_t>(steps, -20, 20);
  }
}

// How much a tile's blurred picture differs from the anchor's, in the steps of the detail.
float CameraWatcher::coarse_change(int top, int left) const {
  int change = 0, sum = 0;
  for (int y = top; y < top + kTile; ++y) {
    const std::uint16_t *was = anchor_around_.read().row(y) + left,
                        *is = around_.read().row(y) + left;
    for (int x = 0; x < kTile; ++x) change += std::abs(is[x] - was[x]), sum += is[x];
  }
  return 100.0f * change / (float(sum) / (kTile * kTile) + kDark * kAround);
}

CameraWatcher::Votes CameraWatcher::vote(float seconds) {
  Votes votes;
  const int width = detail_.width, margin = 2 * kReach + kTile;
  if (std::min(width, detail_.height) <= margin) return votes;
  const int columns = (width - margin) / kPitch + 2, rows = (detail_.height - margin) / kPitch + 2;
  drifts_.resize(votes.all = rows * columns);
  const float rate = seconds / (seconds + kDriftSeconds);
  const float limit = (since_moved_ > kRestSeconds ? kStartShare : kGoOnShare) *
                          std::sqrt(float(detail_.values.size())) +
                      shake_;
  std::vector<float> across, down;
  for (int tile = 0; tile < votes.all; ++tile) {
    const int top = kReach + tile / columns * (detail_.height - margin) / (rows - 1);
    const int left = kReach + tile % columns * (width - margin) / (columns - 1);
    const std::uint8_t *was = anchor_.read().row(top) + left, *is = detail_.read().row(top) + left;
    const int before = detail(was, width), now = detail(is, width);
    if (std::min(before, now) < kLeastDetail * kTile * kTile) continue;
    const Match match = search(was, is, width, 0.2f * (before + now));
    if (match.error > kFound * (before + now)) {
      const bool lost = coarse_change(top, left) > kNoisy * now;
      votes.lost += lost, votes.detailed += lost;
      continue;
    }
    ++votes.detailed;
    across.push_back(match.x), down.push_back(match.y);
    Vector& drift = drifts_[tile];
    drift.x += rate * (match.x - drift.x), drift.y += rate * (match.y - drift.y);
    if (drift.x * drift.x + drift.y * drift.y > limit * limit) {
      ++votes.moved;
    } else {
      votes.still += match.distinct;
    }
  }
  if (across.size() > kQuorum * votes.all)
    follow_shake({ranked(across, 0.5), ranked(down, 0.5)}, seconds);
  return votes;
}

// The anchor may have been taken at one end of a shake, so a shaking camera may drift further.
void CameraWatcher::follow_shake(Vector shift, float seconds) {
  const Vector step{shift.x - shift_.x, shift.y - shift_.y};
  const auto back = [](float a, float b) {
    return a * b < 0 ? std::min(std::abs(a), std::abs(b)) : 0;
  };
  shake_ = std::max({shake_ * kShakeSeconds / (kShakeSeconds + seconds), back(step.x, step_.x),
                     back(step.y, step_.y)});
  jolted_ |= std::hypot(step.x, step.y) >= kJolt;
  shift_ = shift, step_ = step;
}

void CameraWatcher::drop_anchor() {
  anchor_ = detail_, anchor_around_ = around_, anchor_age_ = 0, shift_ = {}, jolted_ = false;
  drifts_.clear();
}

}  // namespace kinetrace::track
