// A clip's masks, at one bit a pixel.
#pragma once

#include <cstdint>
#include <vector>

#include "core/image.hpp"
#include "core/parallel.hpp"

namespace kinetrace::describe {

// One mask, as numpy.packbits packs each row: the first pixel is the top bit, and a row's last byte
// is filled up with zeros. `width` counts bytes.
using Bits = Plane<const std::uint8_t>;

struct Masks {
  std::size_t count = 0;
  int height = 0;
  int width = 0;  // in pixels
  std::vector<std::uint8_t> bytes;

  Masks() = default;
  Masks(std::size_t frames, int rows, int columns)
      : count(frames), height(rows), width(columns), bytes(count * height * row_bytes()) {}

  int row_bytes() const { return (width + 7) / 8; }
  Bits operator[](std::size_t t) const {
    return {bytes.data() + t * height * row_bytes(), height, row_bytes(), row_bytes()};
  }
  // From pixels that are 0 or 1.
  void set(std::size_t t, Plane<const std::uint8_t> mask);
  // The bits of mask t + 1 that mask t lacks.
  Image<std::uint8_t> growth(std::size_t t) const;
};

// The Growth pattern between each two masks, on a grid of cells. A cell is on if any of its pixels
// is, so a line one pixel wide survives.
Masks growth_patterns(const Run& run, const Masks& masks, int rows, int columns);

}  // namespace kinetrace::describe
