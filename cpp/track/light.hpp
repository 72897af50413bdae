// The light on a scene, as a gain that changes smoothly over the picture.
#pragma once

#include <limits>

#include "track/filters.hpp"

namespace kinetrace::track {

// Added to levels before they are multiplied, so that black has a gain too.
inline constexpr float kBlack = 8;

// Sets `lit` to the background as it looks in the picture's light, and returns that light's median
// gain. The light is measured where `covered` is 0 and the picture shows the background's pattern,
// and interpolated elsewhere.
float relight(const Grey& background, const Grey& picture, const Grey& covered, Grey& lit);

// Tells the moments after lamps or a camera's night mode are switched, in which the picture may be
// overexposed and says little.
class Dazzle {
 public:
  // Takes each picture's gain and the seconds since the last. True until the exposure has settled.
  bool push(float gain, double seconds);

 private:
  float gain_ = 1;
  double since_jump_ = std::numeric_limits<double>::infinity(), settled_ = 0;
  bool dazzled_ = false;
};

}  // namespace kinetrace::track
