// A frame at full size and at each half of that, with padded edges.
#pragma once

#include <cstdint>
#include <vector>

#include "core/view.hpp"

namespace kinetrace::motion {

class Pyramid {
 public:
  Pyramid(int height, int width);

  void load(Plane<const std::uint8_t> frame);
  int levels() const { return static_cast<int>(levels_.size()); }
  // Pixels up to kernels::kPadding outside it may be read.
  Plane<const std::uint8_t> level(int index) const;

 private:
  struct Level {
    int height, width;
    std::ptrdiff_t stride;
    std::vector<std::uint8_t> pixels;

    std::uint8_t* row(int y);
    void pad();
  };

  std::vector<Level> levels_;
  std::vector<std::uint16_t> sums_;
};

}  // namespace kinetrace::motion
