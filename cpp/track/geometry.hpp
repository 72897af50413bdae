// Arithmetic on boxes.
#pragma once

#include <algorithm>
#include <cmath>

#include "track/box.hpp"

namespace kinetrace::track {

inline float centre_x(const Box& box) { return (box.left + box.right) / 2; }
inline float centre_y(const Box& box) { return (box.top + box.bottom) / 2; }

inline float distance_between(const Box& a, const Box& b) {
  return std::hypot(centre_x(a) - centre_x(b), centre_y(a) - centre_y(b));
}

inline Box around(float x, float y, float width, float height) {
  return {x - width / 2, y - height / 2, x + width / 2, y + height / 2};
}

inline Box united(const Box& a, const Box& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right),
          std::max(a.bottom, b.bottom)};
}

inline Box widened(const Box& box, float margin) {
  return {box.left - margin, box.top - margin, box.right + margin, box.bottom + margin};
}

inline Box shifted(const Box& box, float x, float y) {
  return {box.left + x, box.top + y, box.right + x, box.bottom + y};
}

inline Box scaled(const Box& box, float factor) {
  return {box.left * factor, box.top * factor, box.right * factor, box.bottom * factor};
}

// The box that is this share of the way from `a` to `b`.
inline Box mix(const Box& a, const Box& b, float share) {
  return {std::lerp(a.left, b.left, share), std::lerp(a.top, b.top, share),
          std::lerp(a.right, b.right, share), std::lerp(a.bottom, b.bottom, share)};
}

inline float share_inside(const Box& part, const Box& whole) {
  return intersection(part, whole) / part.area();
}

inline bool touches_edge(const Box& box, const Box& frame) {
  return box.left <= frame.left || box.top <= frame.top || box.right >= frame.right ||
         box.bottom >= frame.bottom;
}

}  // namespace kinetrace::track
