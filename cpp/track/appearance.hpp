// What subjects look like in the picture, and how to tell them apart inside one region.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "core/view.hpp"
#include "track/box.hpp"

namespace kinetrace::track {

// A frame, perhaps reduced, and its foreground. Without a mask's data all of it is foreground.
struct Picture {
  Plane<const std::uint8_t> grey, mask;
  int scale;
};

// A coarse grid over a box: how often each cell is foreground, and its grey level when it is.
class Appearance {
 public:
  Appearance(const Picture& picture, const Box& box);

  // Moves towards `other` by this share of the way.
  void blend(const Appearance& other, float share);

  // The mean difference in grey levels, between horizontal bands, which a stride does not change.
  float distance(const Appearance& other) const;

  struct Fit {
    float score;  // Below 0 where there is no foreground, and 1 for a perfect match.
    float own;    // The share of the subject that is foreground and in none of the other boxes.
    float shown;  // The share that is foreground.
  };
  // How well the subject would explain the picture in `box`, where `others` explain their part.
  Fit fit(const Picture& picture, const Box& box, std::span<const Box> others) const;

 private:
  static constexpr int kRows = 14, kColumns = 7;
  std::array<float, kRows * kColumns> cover_{}, grey_{};

  // Calls visit(cell, x, y, grey level, is foreground) for the cells that are in the picture.
  static void sample(const Picture& picture, const Box& box, const auto& visit);
};

// Whether one lies just over the other, as the parts of a body do that a belt or a rail divides.
bool are_stacked(const Box& a, const Box& b);

// Whether two boxes are like two people who stand side by side, and unlike two parts of one thing.
bool are_abreast(const Box& a, const Box& b);

// Adds a region to `parts`, cut apart wherever its outline dips between two upright figures.
void split_abreast(const Picture& picture, const Region& region, std::vector<Region>& parts);

}  // namespace kinetrace::track
