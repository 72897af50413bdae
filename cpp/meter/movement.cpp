#include "meter/movement.hpp"

#include <algorithm>
#include <bitset>
#include <iterator>
#include <utility>

#include "core/blocks.hpp"
#include "core/quantile.hpp"
#include "describe/camera.hpp"
#include "motion/change.hpp"
#include "motion/search.hpp"

namespace kinetrace::meter {
namespace {

using Picture = Plane<const std::uint8_t>;
using Changes = Image<float>;

// In grey levels, a change is more than this many times the noise, within these bounds.
constexpr float kNoiseFactor = 3, kLeastChange = 3, kMostNoise = 12;
// Change may be the camera's own if it reaches this many tiles of a 4x4 grid over the picture.
constexpr int kGrid = 4, kWidespread = 8;
// Or it may be a codec's noise, which is patchy. It must then be this many times that of the worst
// blocks in an ordinary tile.
constexpr double kWorst = 0.95;
constexpr float kPatchFactor = 2;
// The most that this asks: so many grey levels, or in heavy grain so many times the median block's.
constexpr float kMostPatch = 7, kGrainFactor = 1.6f;
// In a clip the two changes may be this many seconds apart, as when few of its frames are new.
constexpr double kClipPatience = 0.7;
constexpr int kLeastClipBlocks = 2;
// A clip with fewer looks than this has no time to change twice.
constexpr int kFewestLooks = 4;
// New pictures that are further apart may be a clock's, unless the change travels.
constexpr double kQuickerThanAClock = 0.81;
// A new picture after repeats changes this share of the blocks strongly: more than a blinking lamp.
constexpr double kNewPicture = 0.008;

Changes block_changes(Picture before, Picture after, const describe::Camera& camera = {}) {
  Changes changes(count_blocks(after.height), count_blocks(after.width));
  motion::block_changes(before, after, camera, changes.write());
  return changes;
}

// A block has changed if it is above this.
float noise_limit(const Changes& changes) {
  std::vector<float> scored;
  std::ranges::copy_if(changes.values, std::back_inserter(scored), [](float c) { return c >= 0; });
  // A picture that is mostly flat has no noise to measure.
  const float noise = 4 * scored.size() >= changes.values.size() ? ranked(scored, 0.25) : 0;
  return std::clamp(kNoiseFactor * noise, kLeastChange, kMostNoise);
}

// A block stands out from a codec's noise if it is above this.
float patch_limit(const Changes& changes) {
  const auto edge = [](int tile, int side) {
    return tile * (side / kGrid) + std::min(tile, side % kGrid);
  };
  std::vector<float> worst;
  for (int i = 0; i < kGrid * kGrid; ++i) {
    std::vector<float> tile;
    for (int y = edge(i / kGrid, changes.height); y < edge(i / kGrid + 1, changes.height); ++y) {
      const float* row = changes.read().row(y);
      tile.insert(tile.end(), row + edge(i % kGrid, changes.width),
                  row + edge(i % kGrid + 1, changes.width));
    }
    if (!tile.empty()) worst.push_back(ranked(tile, kWorst));
  }
  const float most = std::max(kMostPatch, kGrainFactor * ranked(changes.values, 0.5));
  return std::min(kPatchFactor * ranked(worst, 0.5), most);
}

bool is_widespread(const Changes& changes, float limit) {
  std::bitset<kGrid * kGrid> tiles;
  for (int y = 0; y < changes.height; ++y) {
    for (int x = 0; x < changes.width; ++x) {
      if (changes.read().row(y)[x] <= limit) continue;
      tiles.set(y * kGrid / changes.height * kGrid + x * kGrid / changes.width);
    }
  }
  return tiles.count() >= kWidespread;
}

describe::Camera find_camera(Picture before, Picture after) {
  motion::MotionSearch search(after.height, after.width);
  search.resume(before, {});
  return describe::fit_camera(search.step(after).read());
}

}  // namespace

double Watcher::look(Picture frame) {
  Changes changes = block_changes(frame_.read(), frame);
  const std::size_t blocks = changes.values.size();
  const float limit = noise_limit(changes);
  if (is_widespread(changes, limit)) {
    Changes left = block_changes(frame_.read(), frame, find_camera(frame_.read(), frame));
    const float noise = noise_limit(left);
    Changes least = left;
    for (std::size_t i = 0; i < blocks; ++i) {
      least.values[i] = std::min(left.values[i], changes.values[i]);
    }
    const float patches = patch_limit(least);
    for (std::size_t i = 0; i < blocks; ++i) {
      if (left.values[i] <= noise || least.values[i] <= patches) changes.values[i] = 0;
    }
  }
  int moving = 0;
  for (std::size_t i = 0; i < blocks; ++i) {
    if (changes.values[i] <= limit) changes.values[i] = 0;
    moving += changes.values[i] > 0 && !changes_.values.empty() && changes_.values[i] > 0;
  }
  frame_ = Image<std::uint8_t>(frame);
  changes_ = std::move(changes);
  return static_cast<double>(moving) / blocks;
}

std::optional<Movement> SlowPictures::look(double time, const Changes& changes) {
  std::vector<bool> blocks;
  for (const float change : changes.values) blocks.push_back(change > kMostNoise);
  const double least = kNewPicture * blocks.size(), area = std::ranges::count(blocks, true);
  if (area < least) {
    run_ = 0;
    return std::exchange(found_, std::nullopt);
  }
  if (run_ == 0 && time - time_ <= kLongestRepeat && blocks_.size() == blocks.size()) {
    double both = 0, earlier = 0;
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      earlier += blocks_[i], both += blocks_[i] && blocks[i];
    }
    const auto [smaller, larger] = std::minmax(earlier, area);
    const bool travels = smaller - both >= std::max(least, both / 4) && larger <= 3 * smaller;
    if (both >= least && (travels || time - time_ <= kQuickerThanAClock)) {
      found_ = {time_, time, both / blocks.size()};
    }
  }
  blocks_ = std::move(blocks), time_ = time, run_ = std::min(run_ + 1, 3);
  if (run_ > 2) time_ = kNever, found_.reset();
  return std::nullopt;
}

double SlowPictures::settled(double now) const {
  if (found_) return found_->start;
  return now - time_ < kLongestRepeat ? time_ : now;
}

bool ClipWatcher::push(Picture frame, double time) {
  return time - time_ >= kLookInterval && look(frame, time);
}

bool ClipWatcher::finish(Picture last, double time) {
  if (time > time_ && look(last, time)) return true;
  return looks_ < kFewestLooks &&
         std::ranges::any_of(last_change_, [](double when) { return when > kNever; });
}

bool ClipWatcher::look(Picture frame, double time) {
  if (looks_++ > 0) {
    const Changes changes = block_changes(frame_.read(), frame);
    const float limit = noise_limit(changes);
    last_change_.resize(changes.values.size(), kNever);
    int again = 0;
    for (std::size_t i = 0; i < last_change_.size(); ++i) {
      if (changes.values[i] > limit) {
        again += std::exchange(last_change_[i], time) >= time_ - kClipPatience;
      }
    }
    if (again >= kLeastClipBlocks || slow_.look(time, changes)) return true;
  }
  frame_ = Image<std::uint8_t>(frame), time_ = time;
  return false;
}

}  // namespace kinetrace::meter
