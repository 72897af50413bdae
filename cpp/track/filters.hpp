// Filters on small grey pictures, written so that the compiler vectorises them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/image.hpp"

namespace kinetrace::track {

using Grey = Image<std::uint8_t>;

inline constexpr auto kLeast = [](std::uint8_t a, std::uint8_t b) { return std::min(a, b); };
inline constexpr auto kMost = [](std::uint8_t a, std::uint8_t b) { return std::max(a, b); };
inline constexpr auto kSum = [](std::uint8_t a, std::uint8_t b) { return std::uint8_t(a + b); };

// a - b, or 0 if b is greater.
inline std::uint8_t excess(std::uint8_t a, std::uint8_t b) { return std::max(a, b) - b; }
inline std::uint8_t distance(std::uint8_t a, std::uint8_t b) {
  return std::max(a, b) - std::min(a, b);
}

// Each pixel of `to` combines those of `from` that are up to kAcross columns and `down` rows away.
// The pixels at the edges repeat beyond them.
template <int kAcross, class T>
void filter(const Grey& from, Image<T>& to, int down, const auto& combine) {
  const int width = from.width;
  std::vector<T> padded(width + 2 * kAcross);
  T* line = padded.data() + kAcross;
  for (int y = 0; y < from.height; ++y) {
    const auto row = [&](int v) { return from.read().row(std::clamp(v, 0, from.height - 1)); };
    std::copy_n(row(y), width, line);
    for (int v = 1; v <= down; ++v) {
      const std::uint8_t *above = row(y - v), *below = row(y + v);
      for (int x = 0; x < width; ++x) line[x] = combine(line[x], combine(above[x], below[x]));
    }
    std::fill_n(line - kAcross, kAcross, line[0]);
    std::fill_n(line + width, kAcross, line[width - 1]);
    T* out = to.write().row(y);
    for (int x = 0; x < width; ++x) {
      T value = line[x];
      for (int u = 1; u <= kAcross; ++u) value = combine(value, combine(line[x - u], line[x + u]));
      out[x] = value;
    }
  }
}

// A black picture of the size that `shrink` needs.
inline Grey reduced(Plane<const std::uint8_t> from, int scale) {
  return {(from.height - 1) / scale + 1, (from.width - 1) / scale + 1};
}

// Each pixel of `to` is the mean of `scale` by `scale` pixels of `from`, whose edges repeat.
void shrink(Plane<const std::uint8_t> from, int scale, Grey& to);

}  // namespace kinetrace::track
