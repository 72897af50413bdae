// Picture order counts (8.2.1), and the order in which frames are shown (C.4.5.3).
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "h264/references.hpp"

namespace kinetrace::h264 {

class OrderCounter {
 public:
  // The counts of the next picture's top and bottom field. A single field gets its own twice.
  std::array<int, 2> next(const PictureHeader& picture, const Sps& sps);
  // After a picture that resets the counts, and whose top field now has this one.
  void restart(int top) { *this = {}, previous_ = top; }

 private:
  std::int64_t previous_ = 0;  // type 0: the last reference picture's count
  std::int64_t offset_ = 0;    // the other types: FrameNumOffset
  int frame_num_ = 0;
};

struct OutputPicture {
  std::shared_ptr<const Picture> picture;
  // How many frames before it each of its references is shown.
  std::vector<float> distances;
};

// As FFmpeg does, this leaves out the frames that are shown before the first entry point.
class OutputQueue {
 public:
  void add(std::shared_ptr<const Frame> frame, int max_reordered);
  // Gives out every frame that waits. The next frame's count need not follow from theirs.
  void drain();
  void end_stream() { drain(), entered_ = false; }
  std::vector<OutputPicture> take() { return std::exchange(output_, {}); }

 private:
  void show_first();

  std::vector<std::shared_ptr<const Frame>> waiting_;
  std::vector<OutputPicture> output_;
  std::deque<std::int64_t> shown_;  // the ids of the last frames, latest first
  std::optional<int> last_count_;
  int step_ = 2;  // by how much the count last advanced
  bool entered_ = false;
};

}  // namespace kinetrace::h264
