// A plane that owns its values, with no gaps between its rows.
#pragma once

#include <cstddef>
#include <vector>

#include "core/view.hpp"

namespace kinetrace {

template <class T>
struct Image {
  int height = 0;
  int width = 0;
  std::vector<T> values;

  Image() = default;
  // Of zeros.
  Image(int rows, int columns)
      : height(rows), width(columns), values(std::size_t(rows) * columns) {}
  explicit Image(Plane<const T> from) : height(from.height), width(from.width) {
    values.reserve(std::size_t(height) * width);
    for (int y = 0; y < height; ++y) values.insert(values.end(), from.row(y), from.row(y) + width);
  }

  Plane<const T> read() const { return {values.data(), height, width, width}; }
  Plane<T> write() { return {values.data(), height, width, width}; }
};

}  // namespace kinetrace
