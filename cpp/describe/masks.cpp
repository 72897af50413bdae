#include "describe/masks.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace kinetrace::describe {
namespace {

using std::uint8_t;

static_assert(std::endian::native == std::endian::little);

// Of up to eight pixels. The multiplication brings each byte's low bit into the top byte.
uint8_t pack(const uint8_t* pixels, int count) {
  std::uint64_t word = 0;
  std::memcpy(&word, pixels, count);
  return word * 0x8040201008040201 >> 56;
}

// Each cell's first pixel, and the one past its last. Every cell has at least one.
std::vector<std::pair<int, int>> cut(std::int64_t pixels, int cells) {
  std::vector<std::pair<int, int>> spans;
  for (int i = 0; i < cells; ++i) {
    const int first = i * pixels / cells;
    spans.emplace_back(first, std::max<int>((i + 1) * pixels / cells, first + 1));
  }
  return spans;
}

}  // namespace

void Masks::set(std::size_t t, Plane<const uint8_t> mask) {
  uint8_t* __restrict out = bytes.data() + t * height * row_bytes();
  const int whole = width / 8, rest = width % 8;
  for (int y = 0; y < mask.height; ++y) {
    for (int k = 0; k < whole; ++k) *out++ = pack(mask.row(y) + 8 * k, 8);
    if (rest > 0) *out++ = pack(mask.row(y) + 8 * whole, rest);
  }
}

Image<uint8_t> Masks::growth(std::size_t t) const {
  Image<uint8_t> grown(height, row_bytes());
  const uint8_t *before = (*this)[t].data, *after = (*this)[t + 1].data;
  std::transform(after, after + grown.values.size(), before, grown.values.begin(),
                 [](uint8_t now, uint8_t earlier) { return now & ~earlier; });
  return grown;
}

Masks growth_patterns(const Run& run, const Masks& masks, int rows, int columns) {
  Masks patterns(masks.count - 1, rows, columns);
  const auto bands = cut(masks.height, rows), spans = cut(masks.width, columns);
  parallel_for(run, patterns.count, [&](std::size_t t) {
    const Image<uint8_t> grown = masks.growth(t);
    std::vector<uint8_t> any(grown.width);
    uint8_t* out = patterns.bytes.data() + t * rows * patterns.row_bytes();
    for (const auto& [top, bottom] : bands) {
      std::ranges::fill(any, 0);
      for (int y = top; y < bottom; ++y) {
        std::transform(any.begin(), any.end(), grown.read().row(y), any.begin(), std::bit_or{});
      }
      if (columns == masks.width) {
        std::ranges::copy(any, out);
      } else if (std::ranges::max(any) != 0) {
        for (int i = 0; i < columns; ++i) {
          for (int x = spans[i].first; x < spans[i].second; ++x) {
            out[i / 8] |= (any[x / 8] << x % 8 & 0x80) >> i % 8;
          }
        }
      }
      out += patterns.row_bytes();
    }
  });
  return patterns;
}

}  // namespace kinetrace::describe
