// The connected parts of a mask.
#pragma once

#include <vector>

#include "track/filters.hpp"

namespace kinetrace::track {

// The pixels of row y from `left` up to, but without, `right`.
struct Stretch {
  int y, left, right;
};
// From top to bottom, and from left to right within a row.
using Component = std::vector<Stretch>;

// The mask is 0 or 1. Pixels that touch at a corner are connected.
std::vector<Component> find_components(const Grey& mask);

}  // namespace kinetrace::track
