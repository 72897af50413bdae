// A frame at full size and at each half of that, with padded edges.
#pragma once

#include <cstdint>
#include <vector>

#include "core/aligned.hpp"
#include "core/view.hpp"

namespace kinetrace::motion {

class Pyramid {
 public:
  Pyramid(int height, int width);

  void load(Plane<const std::uint8_t> frame);
  int levels() const { return static_cast<int>(levels_.size()); }
  // See kernels::kPadding for what lies outside it.
  Plane<const std::uint8_t> level(int index) const;

 private:
  struct Level {
    int height, width;
    std::ptrdiff_t stride;
    AlignedVector<std::uint8_t> pixels;
    int filled = 0;  // The rows of the frame being loaded that are done.

    std::ptrdiff_t start(int y) const;
    std::uint8_t* row(int y) { return pixels.data() + start(y); }
    void pad(int end);
  };

  std::vector<Level> levels_;
};

}  // namespace kinetrace::motion
