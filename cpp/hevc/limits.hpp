// The limits of HEVC's highest level, 6.2, with the side rounded down.
#pragma once

#include <algorithm>
#include <cstdint>

namespace kinetrace::hevc {

inline constexpr int kMaxSide = 16384;
inline constexpr std::int64_t kMaxPixels = 8192 * 4352;

inline bool size_is_allowed(int height, int width) {
  return std::min(height, width) >= 1 && std::max(height, width) <= kMaxSide &&
         std::int64_t{height} * width <= kMaxPixels;
}

}  // namespace kinetrace::hevc
