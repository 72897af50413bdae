// Finding the moving figure in a mask, and sampling the mask in a box around it.
#pragma once

#include <cstdint>

#include "core/view.hpp"

namespace kinetrace::describe {

// In pixels, with pixel i spanning [i, i + 1). All zero where the mask holds nothing solid.
struct Figure {
  float area;
  float x;  // the median column
  float left, right, top, bottom;
};

// Specks are ignored: a pixel counts if it is part of a solid 2x2 square, and the extent leaves out
// the outermost 2% of those on each side. Mask pixels are 0 or 1.
Figure locate_figure(Plane<const std::uint8_t> mask);

// Fills the square `out` with the share of set pixels under each of its cells, laid over the square
// of `side` pixels centred on (x, y). Outside the mask nothing is set.
void sample_square(Plane<const std::uint8_t> mask, float x, float y, float side, Plane<float> out);

}  // namespace kinetrace::describe
