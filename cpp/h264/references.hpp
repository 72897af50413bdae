// The frames that are kept for reference: their lists and their marking (8.2.4, 8.2.5).
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "h264/picture.hpp"
#include "h264/slice_header.hpp"

namespace kinetrace::h264 {

inline int order_of(const Identity& frame) { return std::min(frame.poc[0], frame.poc[1]); }

// A picture, and its place in the stream.
struct Frame : Picture {
  int frame_num = 0;
  bool sound = false;           // whether a frame that is predicted from this one is whole
  bool is_entry = false;        // whether a stream that has just been joined is whole from here
  bool restarts_order = false;  // whether all earlier frames are shown before it
  int order_shift = 0;          // what a reset took off its counts

  // Each has a bit for the top field, and one for the bottom field.
  int short_term = 0, long_term = 0;
  int long_term_index = 0;
};

class References {
 public:
  void clear() { frames_.clear(), last_frame_num_ = -1; }
  // Puts frames that are not sound in the place of those that were left out before `current`.
  void fill_gap(const Frame& current, const Sps& sps);
  // An entry whose frame is not held gets one that is not sound.
  void fill_lists(SliceHeader& slice, const Frame& current) const;
  // After the last slice of a reference frame or field.
  void mark(const SliceHeader& slice, const std::shared_ptr<Frame>& current);

  // Whether a macroblock of `frame` is predicted from a frame that is not sound.
  bool spoil(const Frame& frame) const;
  void trust_all();

 private:
  // Some fields of a frame. With none, the frame is null.
  struct Fields {
    Frame* frame = nullptr;
    int mask = 0;
  };

  std::vector<Reference> initial_list(const SliceHeader& slice, const Frame& current,
                                      int list) const;
  Fields find(const SliceHeader& slice, int number, bool long_term) const;
  void apply(const Marking& marking, const SliceHeader& slice, Frame& current);
  void slide(const Sps& sps);

  std::vector<std::shared_ptr<Frame>> frames_;  // in coding order
  int last_frame_num_ = -1;                     // PrevRefFrameNum
  Frame missing_;
  std::int64_t gap_ids_ = 0;  // count down from the missing frame's 0; those of real frames go up
};

}  // namespace kinetrace::h264
