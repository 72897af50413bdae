// A parsed picture as a FrameRecord: cropped, upright, and with motion per frame.
#pragma once

#include "hevc/parser/picture_buffer.hpp"
#include "syntax/placement.hpp"

namespace kinetrace::hevc {

FrameRecord record_picture(const OutputPicture& output, Orientation orientation);

}  // namespace kinetrace::hevc
