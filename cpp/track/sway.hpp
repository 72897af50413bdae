// How far a fixed camera has swayed from its usual view.
#pragma once

#include "track/filters.hpp"

namespace kinetrace::track {

// Pixel (x, y) of the usual view is at (x + shift.x, y + shift.y) in the picture.
struct Shift {
  int x = 0, y = 0;

  Shift operator-() const { return {-x, -y}; }
  bool operator==(const Shift&) const = default;
};

// The search starts from the last picture's shift.
Shift find_sway(const Grey& picture, const Grey& usual, Shift last);

// Whether most of the view's edges are still part of a pixel away from the usual ones.
bool is_misaligned(const Grey& view, const Grey& usual);

// Copies the picture to its place in the usual view. Pixels that it does not cover are left alone.
void undo_sway(const Grey& picture, Shift shift, Grey& view);

}  // namespace kinetrace::track
