// Telling movement from stillness, by a look at the picture five times a second.
//
// A block moves if it changes before a look and again after it. So what changes once is not
// movement: a light switched on, a cut, a key frame, or the tick of a clock. A slow camera that is
// stored at a higher rate repeats each picture, so its two changes may have looks with no change
// between them.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/image.hpp"

namespace kinetrace::meter {

// The least seconds between two looks: a little under a fifth, which suits every common rate.
constexpr double kLookInterval = 0.19;
// The most seconds that a picture may be seen to be repeated for: one a second, and a look.
constexpr double kLongestRepeat = 1.25;
constexpr double kNever = -std::numeric_limits<double>::infinity();

// Finds what moves before a fixed camera, leaving out any shake of the camera itself.
class Watcher {
 public:
  explicit Watcher(Plane<const std::uint8_t> first) : frame_(first) {}

  // The share of the picture that was moving at the look before this one.
  double look(Plane<const std::uint8_t> frame);
  // By how much each block changed at the last look, or 0 where that is no change.
  const Image<float>& changes() const { return changes_; }

 private:
  Image<std::uint8_t> frame_;
  Image<float> changes_;
};

struct Movement {
  double start, end, share;
};

// Finds movement in video whose pictures are repeated for longer than a look. Such video changes
// for a look or two, stands still, and changes as briefly again.
class SlowPictures {
 public:
  // The movement between the last two changes, once the second has proved brief.
  std::optional<Movement> look(double time, const Image<float>& changes);
  // No movement that is still to be found starts before this.
  double settled(double now) const;

 private:
  std::vector<bool> blocks_;  // of the last brief change
  double time_ = kNever;
  int run_ = 0;  // looks in a row that found a change
  std::optional<Movement> found_;
};

// Tells whether anything in a clip moves, the camera included.
class ClipWatcher {
 public:
  // Takes each frame in turn. True means that something moves, and no more frames are needed.
  bool push(Plane<const std::uint8_t> frame, double time);
  // The answer if `push` never gave true. It takes the last frame again.
  bool finish(Plane<const std::uint8_t> last, double time);

 private:
  bool look(Plane<const std::uint8_t> frame, double time);

  Image<std::uint8_t> frame_;
  double time_ = kNever;
  std::int64_t looks_ = 0;
  std::vector<double> last_change_;  // by block
  SlowPictures slow_;
};

}  // namespace kinetrace::meter
