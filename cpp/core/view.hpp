// Non-owning views of pixels. Strides count elements and may be zero or negative; the pixels of a
// row are adjacent.
#pragma once

#include <cstddef>

namespace kinetrace {

template <class T>
struct Plane {
  T* data;
  int height;
  int width;
  std::ptrdiff_t stride;

  T* row(int y) const { return data + y * stride; }
};

template <class T>
struct Video {
  T* data;
  std::ptrdiff_t frames;
  int height;
  int width;
  std::ptrdiff_t frame_stride;
  std::ptrdiff_t row_stride;

  Plane<T> frame(std::ptrdiff_t t) const {
    return {data + t * frame_stride, height, width, row_stride};
  }
};

}  // namespace kinetrace
