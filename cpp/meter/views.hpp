// The pixel work behind a subject's views: cutting it out of a frame, finding what moves in it, and
// drawing a window's cut-outs as the video of a small fixed camera that sees nobody else.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/image.hpp"
#include "core/parallel.hpp"
#include "describe/templates.hpp"

namespace kinetrace::meter {

// The mean of each square of 2^level pixels. Rows and columns that fill no square are dropped.
Image<std::uint8_t> shrink(Plane<const std::uint8_t> picture, int level);

// Where two pictures of one size differ, leaving out noise and a change of brightness.
describe::Figure locate_change(Plane<const std::uint8_t> before, Plane<const std::uint8_t> after);

// In the view's pixels. It may reach outside the view.
struct Area {
  float left, top, right, bottom;
};

// One frame's part in a view.
struct Cutout {
  Plane<const std::uint8_t> pixels;
  Area place;               // Where the pixels lie.
  Area shown;               // Only this much of them is drawn,
  std::vector<Area> holes;  // less these,
  Area subject;             // which take nothing from this.
};

// A frame for each cut-out. A pixel that is not drawn stays as it was, so nothing moves there.
// Until it is first drawn it has that first value, and if it never is, the mean of the others.
void compose(const Run& run, std::span<const Cutout> cutouts, Video<std::uint8_t> out);

}  // namespace kinetrace::meter
