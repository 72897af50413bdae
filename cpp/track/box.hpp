// Boxes, in the pixels of the full-size frame. Pixel (x, y) spans x to x + 1 and y to y + 1.
#pragma once

#include <algorithm>

namespace kinetrace::track {

struct Box {
  float left = 0, top = 0, right = 0, bottom = 0;

  float width() const { return right - left; }
  float height() const { return bottom - top; }
  float area() const { return width() * height(); }
};

// The area that lies in both boxes.
inline float intersection(const Box& a, const Box& b) {
  return std::max(0.0f, std::min(a.right, b.right) - std::max(a.left, b.left)) *
         std::max(0.0f, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
}

// A connected part of the foreground.
struct Region {
  Box box;
  float area = 0;  // Of its own pixels, in the frame's pixels.
};

}  // namespace kinetrace::track
