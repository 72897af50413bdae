// A parsed picture as a FrameRecord: cropped, upright, and with motion per frame.
#pragma once

#include <span>

#include "h264/picture.hpp"

namespace kinetrace::h264 {

// `distances` says how many frames before this one each of the picture's references is shown:
// 0 for the frame itself, and below 0 for a later one. Any that are left out count as 1.
FrameRecord record_picture(const Picture& picture, std::span<const float> distances,
                           Orientation orientation);

// The same blocks' motion, sooner, in a record that holds nothing else.
FrameRecord record_motion(const Picture& picture, std::span<const float> distances,
                          Orientation orientation);

}  // namespace kinetrace::h264
