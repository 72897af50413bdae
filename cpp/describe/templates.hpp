// Person-centred templates: what the foreground and its Growth look like around the figure.
#pragma once

#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "describe/masks.hpp"

namespace kinetrace::describe {

constexpr int kTemplateCells = 16;

// In pixels, with pixel i spanning [i, i + 1). All zero where the mask holds nothing solid.
struct Figure {
  float area;
  float x;  // the median column
  float left, right, top, bottom;
};

// Specks are ignored: a pixel counts if it is part of a solid 2x2 square, and the extent leaves out
// the outermost 2% of those on each side.
Figure locate_figure(Bits mask);

// Fills the square `out` with the share of set pixels under each of its cells, laid over the square
// of `side` pixels centred on (x, y). Outside the mask nothing is set.
void sample_square(Bits mask, float x, float y, float side, Plane<float> out);

// The values that TEMPLATE_NAMES names in Python, from two or more masks and their times: four maps
// of kTemplateCells a side, then six numbers on how the figure travels.
//
// A square follows the figure at one scale for the whole clip. A figure that travels left is
// mirrored to travel right, and only its heading and velocity tell. All zero if nobody is seen.
std::vector<float> person_templates(const Run& run, const Masks& masks,
                                    std::span<const double> times);

}  // namespace kinetrace::describe
