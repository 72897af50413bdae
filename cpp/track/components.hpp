// The connected parts of a mask.
#pragma once

#include <vector>

#include "track/box.hpp"
#include "track/filters.hpp"

namespace kinetrace::track {

// The pixels of row y from `left` up to, but without, `right`.
struct Stretch {
  int y, left, right;
};
// From top to bottom, and from left to right within a row.
using Component = std::vector<Stretch>;

// The mask is 0 or 1. The stretches come in a component's order.
std::vector<Stretch> find_stretches(const Grey& mask);
// Pixels that touch at a corner are connected.
std::vector<Component> find_components(const Grey& mask);

int area(const Component& component);
// In the mask's pixels.
Box bounds(const Component& component);
void paint(const Component& component, std::uint8_t value, Grey& mask);

}  // namespace kinetrace::track
