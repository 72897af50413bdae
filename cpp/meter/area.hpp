// Parts of a picture.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/view.hpp"

namespace kinetrace::meter {

// In a picture's pixels. It may reach outside the picture.
struct Area {
  float left, top, right, bottom;
};

// The whole pixels of a picture whose centres lie in an area.
struct Rectangle {
  int left, top, right, bottom;

  Rectangle(const Area& area, int height, int width)
      : left(edge(area.left, width)),
        top(edge(area.top, height)),
        right(edge(area.right, width)),
        bottom(edge(area.bottom, height)) {}

  bool empty() const { return left >= right || top >= bottom; }

  Rectangle within(const Rectangle& other) const {
    Rectangle both = *this;
    both.left = std::max(left, other.left), both.right = std::min(right, other.right);
    both.top = std::max(top, other.top), both.bottom = std::min(bottom, other.bottom);
    return both;
  }

  void fill(Plane<std::uint8_t> plane, std::uint8_t value) const {
    if (empty()) return;
    for (int y = top; y < bottom; ++y) std::fill_n(plane.row(y) + left, right - left, value);
  }

 private:
  static int edge(float position, int size) {
    return position > 0 ? static_cast<int>(std::min<float>(position + 0.5f, size)) : 0;
  }
};

// Where a subject is in a picture, and where the others are.
struct People {
  Area subject;
  std::vector<Area> others;

  // Sets the mask to 255 in `shown`, but to 0 where there are others and not the subject.
  void mask(const Rectangle& shown, Plane<std::uint8_t> out) const {
    shown.fill(out, 255);
    for (const Area& other : others) Rectangle(other, out.height, out.width).fill(out, 0);
    Rectangle(subject, out.height, out.width).within(shown).fill(out, 255);
  }
};

}  // namespace kinetrace::meter
