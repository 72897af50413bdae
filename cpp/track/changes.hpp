// Where the picture changed between two looks, counted in small square cells.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/image.hpp"
#include "track/trail.hpp"

namespace kinetrace::track {

class Changes {
 public:
  // `changed` is 1 or 0, and each of its pixels covers `scale` by `scale` of the frame's.
  Changes(Plane<const std::uint8_t> changed, int scale, double since, double time);

  bool empty() const { return total_ == 0; }
  // What changed in a box, unless it is too little to be movement.
  std::optional<Motion> within(const Box& box) const;
  // Takes the cells in a box out of `rest`.
  void claim(const Box& box);
  // The connected patches of the cells that nobody has claimed.
  std::vector<Motion> rest() const;

 private:
  struct Cells {
    int left, top, right, bottom;
  };

  Cells cells_in(const Box& box) const;
  Motion motion(const Cells& cells, int count) const;

  Image<std::uint8_t> counts_, unclaimed_;
  int scale_, height_, width_, total_ = 0;
  double since_, time_;
};

}  // namespace kinetrace::track
