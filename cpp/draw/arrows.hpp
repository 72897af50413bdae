// Arrows with smooth edges.
#pragma once

#include <cstdint>

#include "core/view.hpp"

namespace kinetrace::draw {

// Blends arrows over `rgb`, which has three bytes a pixel, in order. What lies outside is cut off.
// A row of `arrows` is x and y of the centre, and x and y of the way from there to the tip, in
// pixels. The head and the shaft's width are multiplied by `scale`. A row of `colors` is RGB.
void paint_arrows(Plane<std::uint8_t> rgb, Plane<const double> arrows,
                  Plane<const std::uint8_t> colors, double scale);

}  // namespace kinetrace::draw
