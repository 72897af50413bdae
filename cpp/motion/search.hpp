// The block motion search. docs/motion.md describes it.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/parallel.hpp"
#include "core/view.hpp"

namespace kinetrace::motion {

// Takes a video in pieces of any length. The vectors do not depend on how it is cut, on the number
// of threads or on the CPU target. One call at a time.
class MotionSearch {
 public:
  MotionSearch(int height, int width);
  ~MotionSearch();

  // out[t] has a row of (dx, dy) pairs for each row of blocks. The video's first frame gives zeros.
  // After an exception, the search carries on as if a new video began.
  void push(const Run& run, Video<const std::uint8_t> frames, Video<float> out);

 private:
  struct Slot;

  int height_, width_;
  bool started_ = false;
  // A ring of the frames being worked on. Between calls, the first holds the latest frame.
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace kinetrace::motion
