// Inner loops of the local descriptors and their pooling. Each sum is formed in one order, so
// every target gives the same bits.
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

using std::ptrdiff_t;
using std::uint8_t;

void sum_edges(const uint8_t* top, ptrdiff_t stride, int rows, const uint8_t* inside,
               ptrdiff_t count, uint8_t* bins) {
  // A block's eight pixels are one lane of Blocks.
  constexpr int kBytes = kLanes < 8 ? 8 : kLanes;
  using Bytes = uint8_t __attribute__((vector_size(kBytes)));
  using Words = std::uint16_t __attribute__((vector_size(kBytes)));
  using Blocks = std::uint64_t __attribute__((vector_size(kBytes)));
  using Packed = std::uint32_t __attribute__((vector_size(kBytes / 2)));
  const auto least = [](auto a, auto b) { return a < b ? a : b; };
  const auto distance = [&](Bytes a, Bytes b) { return (a < b ? b : a) - least(a, b); };
  const auto pairs = [](Bytes bytes) { return (Words(bytes) & 255) + (Words(bytes) >> 8); };
  for (ptrdiff_t x = 0; x < count; x += kBytes) {
    const auto counted = load<Bytes>(inside + x);
    Words across{}, falling{}, down{}, shared{};
    for (int row = 0; row < rows; ++row) {
      const uint8_t* p = top + row * stride + x;
      const auto left = load<Bytes>(p - 1), right = load<Bytes>(p + 1);
      const auto above = load<Bytes>(p - stride), below = load<Bytes>(p + stride);
      const Bytes a = distance(left, right) & counted, b = distance(above, below) & counted;
      const Bytes both = least(a, b);
      across += pairs(a), down += pairs(b), shared += pairs(both);
      falling += pairs(both & ~(Bytes(right < left) ^ Bytes(below < above)));
    }
    // Each block's total, in field `bin` of its lane. No sum of 64 gradients overflows a field.
    const auto total = [](Words sums, int bin) {
      const Blocks halves = Blocks(sums) + (Blocks(sums) >> 32);
      return ((halves + (halves >> 16)) & 0xffff) << 16 * bin;
    };
    const Words totals = Words(total(across - shared, 0) | total(falling, 1) |
                               total(down - shared, 2) | total(shared - falling, 3));
    // A diagonal's length is 23/16 of its side, near enough. The limits give 255.
    const Words factors = Words(Blocks{} + 0x0017'0010'0017'0010);
    const Words limits = Words(Blocks{} + 0x0b15'0ff0'0b15'0ff0);
    const Blocks levels = Blocks((least(totals, limits) * factors + 128) >> 8);
    const Blocks joined = (levels | levels >> 8) & 0x0000'ffff'0000'ffff;
    store(bins + x / 2, __builtin_convertvector(joined | joined >> 16, Packed));
  }
}

#if KINETRACE_VECTOR_BYTES > 1
using Floats = F32;
#else
using Floats = float;
#endif
constexpr int kFloats = sizeof(Floats) / sizeof(float);

void multiply(const float* left, ptrdiff_t rows, int depth, const float* right, int width,
              float* out) {
  // Eight sums at a time stay in registers.
  constexpr int kRows = 4, kVectors = 2;
  static_assert(kProductColumns % (kFloats * kVectors) == 0);
  for (ptrdiff_t first = 0; first < rows; first += kRows) {
    const auto row = [&](int r) { return first + r < rows ? first + r : first; };
    for (int column = 0; column < width; column += kFloats * kVectors) {
      Floats sums[kRows][kVectors] = {};
      for (int k = 0; k < depth; ++k) {
        const float* factors = right + ptrdiff_t{k} * width + column;
#pragma GCC unroll 4
        for (int r = 0; r < kRows; ++r) {
          for (int v = 0; v < kVectors; ++v) {
            sums[r][v] += left[row(r) * depth + k] * load<Floats>(factors + v * kFloats);
          }
        }
      }
#pragma GCC unroll 4
      for (int r = 0; r < kRows; ++r) {
        for (int v = 0; v < kVectors; ++v) {
          store(out + row(r) * width + column + v * kFloats, sums[r][v]);
        }
      }
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
