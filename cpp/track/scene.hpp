// What a fixed camera usually sees, and the regions of each frame that differ from it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image.hpp"
#include "track/box.hpp"

namespace kinetrace::track {

struct Foreground {
  // A pixel of the two pictures covers this many by this many of the frame's. Their size is the
  // frame's divided by it and rounded up.
  int scale = 1;
  Image<std::uint8_t> picture;  // The frame.
  Image<std::uint8_t> mask;     // 1 in the regions and 0 elsewhere.
  std::vector<Region> regions;
};

class Scene {
 public:
  // For grey frames of this size.
  Scene(int height, int width);

  // `time` is in seconds. A subject stands in each of the `held` boxes, so the foreground there is
  // not learned. The result is valid until the next call.
  const Foreground& push(Plane<const std::uint8_t> frame, double time, std::span<const Box> held);

 private:
  int height_, width_;
  double time_ = 0;
  Image<float> background_;
  Foreground foreground_;
};

}  // namespace kinetrace::track
