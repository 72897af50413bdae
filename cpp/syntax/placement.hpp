// Where the blocks of a coded picture lie once it is cropped and upright.
#pragma once

#include <array>
#include <utility>

#include "syntax/record.hpp"

namespace kinetrace::syntax {

struct Rectangle {
  bool operator==(const Rectangle&) const = default;

  int x, y, width, height;
};

// How the stored picture is turned for display. The steps apply in this order.
struct Orientation {
  bool transpose = false, flip_x = false, flip_y = false;
};

// From the coded picture to the frame that is shown.
class Placement {
 public:
  Placement(const Rectangle& window, Orientation orientation)
      : window_(window),
        turn_(orientation),
        width_(turn_.transpose ? window.height : window.width),
        height_(turn_.transpose ? window.width : window.height) {}

  // The 64x64 areas turn with the picture, so that they still hold whole units.
  FrameRecord empty_record() const {
    const auto overhang = [](int size, bool flipped) {
      return flipped ? -size & (kCtuSize - 1) : 0;
    };
    return {height_, width_, overhang(height_, turn_.flip_y), overhang(width_, turn_.flip_x)};
  }

  Rectangle place(int x, int y, int width, int height) const {
    Rectangle block{x - window_.x, y - window_.y, width, height};
    if (turn_.transpose) block = {block.y, block.x, height, width};
    if (turn_.flip_x) block.x = width_ - block.x - block.width;
    if (turn_.flip_y) block.y = height_ - block.y - block.height;
    return block;
  }

  std::array<float, 2> turn(std::array<float, 2> motion) const {
    if (turn_.transpose) std::swap(motion[0], motion[1]);
    return {turn_.flip_x ? 0 - motion[0] : motion[0], turn_.flip_y ? 0 - motion[1] : motion[1]};
  }

 private:
  Rectangle window_;
  Orientation turn_;
  int width_, height_;
};

}  // namespace kinetrace::syntax
