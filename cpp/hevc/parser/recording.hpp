// A parsed picture as a FrameRecord: cropped, upright, and with motion per frame.
#pragma once

#include "hevc/parser/picture_buffer.hpp"
#include "hevc/record.hpp"

namespace kinetrace::hevc {

// How the stored picture is turned for display. The steps apply in this order.
struct Orientation {
  bool transpose = false, flip_x = false, flip_y = false;
};

FrameRecord record_picture(const OutputPicture& output, Orientation orientation);

}  // namespace kinetrace::hevc
