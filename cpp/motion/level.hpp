// The block search on one level of the pyramid: its settings, its working memory and its result.
#pragma once

#include <cstdint>
#include <vector>

#include "core/aligned.hpp"
#include "core/view.hpp"
#include "kernels/search.hpp"

namespace kinetrace::motion {

class LevelSearch {
 public:
  // Level 0 is the frame itself.
  LevelSearch(int level, int height, int width);

  // `parent` is the next coarser level of this frame and `earlier` this level of the frame before.
  // Either may be null. Neither is changed.
  void run(Plane<const std::uint8_t> current, Plane<const std::uint8_t> previous,
           LevelSearch* parent, LevelSearch* earlier);
  // Sets the result to no motion.
  void clear();
  // Writes the result as rows of (dx, dy) pairs, rounded to 1/32 pixel.
  void write(Plane<float> out);
  // Appends the result in whole pixels, which is all that the next frame reads of it.
  void save(std::vector<std::int16_t>& saved);
  // Takes back what `save` appended, and returns its end.
  const std::int16_t* restore(const std::int16_t* saved);

 private:
  // Planes lie one after another, with a margin of unused cells before, between and after them.
  std::size_t start(int index) const {
    return std::size_t(index) * (grid_.cells + margin_) + margin_;
  }
  float* plane(int index) { return &floats_[start(index)]; }
  kernels::Findings findings();

  int level_;
  kernels::Grid grid_;
  int margin_;
  bool camera_moves_ = false;
  AlignedVector<float> floats_;
  AlignedVector<std::int32_t> ints_;
};

}  // namespace kinetrace::motion
