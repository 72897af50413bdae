// A frame cut into runs of adjacent pixels, each one task.
#pragma once

#include <algorithm>
#include <cstddef>

#include "core/error.hpp"
#include "core/view.hpp"

namespace kinetrace::motion {

struct Span {
  int y;
  std::ptrdiff_t x;
  std::ptrdiff_t count;

  template <class T>
  T* in(const Plane<T>& plane) const {
    return plane.row(y) + x;
  }
};

class Spans {
 public:
  Spans(int height, int width, std::ptrdiff_t longest)
      : height_(height), width_(width), longest_(longest) {}

  // Every plane that the spans will be used on must be admitted first.
  template <class T>
  void admit(const Plane<T>& plane) {
    if (plane.height != height_ || plane.width != width_) {
      throw InputError("expected arrays with the same frame size");
    }
    packed_ = packed_ && plane.stride == width_;
  }

  std::ptrdiff_t size() const { return (packed_ ? 1 : height_) * per_row(); }

  Span operator[](std::ptrdiff_t i) const {
    const std::ptrdiff_t x = i % per_row() * longest_;
    return {static_cast<int>(i / per_row()), x, std::min(longest_, row_length() - x)};
  }

 private:
  // Where no plane has gaps between its rows, a frame is one long row.
  std::ptrdiff_t row_length() const { return std::ptrdiff_t{packed_ ? height_ : 1} * width_; }
  std::ptrdiff_t per_row() const { return (row_length() + longest_ - 1) / longest_; }

  int height_;
  int width_;
  std::ptrdiff_t longest_;
  bool packed_ = true;
};

}  // namespace kinetrace::motion
