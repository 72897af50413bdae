// Cutting a subject out of a frame, and drawing a window's cut-outs as the video of a small fixed
// camera that sees nobody else.
#pragma once

#include <cstdint>
#include <span>

#include "core/image.hpp"
#include "core/parallel.hpp"
#include "meter/area.hpp"

namespace kinetrace::meter {

// The mean of each square of 2^level pixels. Rows and columns that fill no square are dropped.
Image<std::uint8_t> shrink(Plane<const std::uint8_t> picture, int level);

// One frame's part in a view. Its areas are in the view's pixels.
struct Cutout {
  Plane<const std::uint8_t> pixels;
  Area place;
  People people;
  float gain;  // How many times as bright as the view it is.
};

// A frame for each cut-out. A pixel that is not drawn stays as it was, so nothing moves there.
// Until it is first drawn it has that first value, and if it never is, the mean of the others.
void compose(const Run& run, std::span<const Cutout> cutouts, Video<std::uint8_t> out);

}  // namespace kinetrace::meter
