// The limits of the highest level, 6.2, of HEVC and of H.264, with the side rounded down.
#pragma once

#include <algorithm>
#include <cstdint>

namespace kinetrace::syntax {

inline constexpr int kMaxSide = 16384;
inline constexpr std::int64_t kMaxPixels = 8192 * 4352;

// A few bytes can declare a huge frame. A packet normally holds one frame; this is 60 of 8K.
inline constexpr std::int64_t kMaxPixelsAtOnce = std::int64_t{1} << 31;

inline bool size_is_allowed(int height, int width) {
  return std::min(height, width) >= 1 && std::max(height, width) <= kMaxSide &&
         std::int64_t{height} * width <= kMaxPixels;
}

}  // namespace kinetrace::syntax
