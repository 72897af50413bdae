// Telling waves and glints, which come in swarms, from a boat or someone who lies down.
#pragma once

#include <deque>
#include <span>

#include "track/box.hpp"

namespace kinetrace::track {

// Whether a box has several of `others` within `reach` pixels. It may be one of them.
bool is_in_swarm(const Box& box, std::span<const Box> others, float reach);

class Waves {
 public:
  // Whether a box is in a swarm of the frame's `wavelike` boxes, or where one was lately seen.
  // Those that are much smaller than it do not count.
  bool include(const Box& box, std::span<const Box> wavelike, float reach);
  void wait(double seconds);

 private:
  struct Wave {
    Box box;
    double age = 0;
  };
  std::deque<Wave> seen_;
};

}  // namespace kinetrace::track
