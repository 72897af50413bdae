// What a fixed camera usually sees, and the regions of each frame that differ from it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image.hpp"
#include "track/box.hpp"
#include "track/components.hpp"
#include "track/steadiness.hpp"
#include "track/sway.hpp"

namespace kinetrace::track {

struct Foreground {
  // A pixel of the three pictures covers this many by this many of the frame's. Their size is the
  // frame's divided by it and rounded up.
  int scale = 1;
  Image<std::uint8_t> picture;  // The frame.
  Image<std::uint8_t> mask;     // 1 in the regions and 0 elsewhere.
  // 1 where the picture changed since the last look, other than by light, sway or its usual noise.
  Image<std::uint8_t> changed;
  std::vector<Region> regions;
  // The picture was replaced, and this frame is the first of a new scene.
  bool cut = false;
  // False while the camera pans, zooms or is carried. The masks and regions are then empty.
  bool fixed = true;
};

class Scene {
 public:
  // For grey frames of this size.
  Scene(int height, int width);

  // `time` is in seconds. A subject stands in each of the `held` boxes, so the foreground there is
  // not learned. The result is valid until the next call.
  const Foreground& push(Plane<const std::uint8_t> frame, double time, std::span<const Box> held);

 private:
  enum class Kind { subject, ghost, background };

  void start(double time);
  void compare();
  void find_changes();
  void find_regions();
  Kind classify(const Component& component) const;
  void learn(double time, std::span<const Box> held);

  int height_, width_;
  Foreground foreground_;
  double age_ = -1;     // The seconds learned since the start, or -1 before the first frame.
  double learned_ = 0;  // The time of the last frame that was learned.
  double changed_ = 0;  // For how many seconds most of the picture has been foreground.
  double time_ = 0;     // Of the last frame.
  CameraWatcher camera_;
  Shift sway_;

  // The other pictures are in the background's view, which does not sway.
  // Each pixel's usual level, and how far above and below that it usually goes.
  Image<float> level_, rise_, fall_;
  Grey background_, above_, below_;  // The level, and how far from it foreground begins.
  Grey view_, earlier_;              // This frame and the last.
  Grey lit_, earlier_lit_;           // The background in their light.
  Grey lightest_, darkest_;          // Of `lit_` nearby.
  Grey novel_;                       // Not 0 where nothing nearby in the background is alike.
  Grey mask_, scratch_, spare_;
  std::vector<Component> ghosts_;
};

}  // namespace kinetrace::track
