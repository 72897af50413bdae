// How much edge each 8x8 block of a picture has in each of four orientations.
#pragma once

#include <cstdint>

#include "core/view.hpp"

namespace kinetrace::describe {

constexpr int kEdgeBins = 4;

// `out` has a row of kEdgeBins values a block for each row of blocks: four times the mean gradient,
// up to 255, along x, the falling diagonal, y and the rising diagonal. A gradient is split between
// the two directions next to it. The picture's outermost pixels are left out.
void edge_histograms(Plane<const std::uint8_t> picture, Plane<std::uint8_t> out);

}  // namespace kinetrace::describe
