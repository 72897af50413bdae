// Inner loops of the local descriptors and their pooling. Each sum is formed in one order, so
// every target gives the same bits.
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

using std::ptrdiff_t;
using std::uint16_t;
using std::uint8_t;

void sum_edges(const uint8_t* top, ptrdiff_t stride, int rows, ptrdiff_t count, uint16_t* sums,
               ptrdiff_t pitch) {
  const auto columns = [&]<class Bytes, class Words>(ptrdiff_t x) {
    const auto at = [&](const uint8_t* p) {
      return __builtin_convertvector(load<Bytes>(p), Words);
    };
    Words across{}, falling{}, down{}, shared{};
    for (int row = 0; row < rows; ++row) {
      const uint8_t* p = top + row * stride + x;
      const Words gx = at(p + 1) - at(p - 1), gy = at(p + stride) - at(p - stride);
      const Words a = gx < 0 ? -gx : gx, b = gy < 0 ? -gy : gy, both = a < b ? a : b;
      across += a, down += b, shared += both;
      falling += both & ((gx ^ gy) >= 0);
    }
    store(sums + x, across - shared);
    store(sums + pitch + x, falling);
    store(sums + 2 * pitch + x, down - shared);
    store(sums + 3 * pitch + x, shared - falling);
  };
  constexpr int kWide = (kLanes + 1) / 2;
  using WideBytes = uint8_t __attribute__((vector_size(kWide)));
  using WideWords = std::int16_t __attribute__((vector_size(2 * kWide)));
  using OneByte = uint8_t __attribute__((vector_size(1)));
  using OneWord = std::int16_t __attribute__((vector_size(2)));
  if (count < kWide) {
    for (ptrdiff_t x = 0; x < count; ++x) columns.template operator()<OneByte, OneWord>(x);
    return;
  }
  // The last vector overlaps the one before it.
  for (ptrdiff_t x = 0; x < count; x += kWide) {
    columns.template operator()<WideBytes, WideWords>(x + kWide <= count ? x : count - kWide);
  }
}

void multiply(const float* left, ptrdiff_t rows, int depth, const float* right, int width,
              float* out) {
#if KINETRACE_VECTOR_BYTES > 1
  using Floats = F32;
#else
  using Floats = float;
#endif
  // The sums stay in registers: up to four vectors in each of two rows.
  constexpr int kStep = sizeof(Floats) / sizeof(float), kVectors = kLanes == 64 ? 2 : 4;
  static_assert(kProductColumns % (kStep * kVectors) == 0);
  for (int column = 0; column < width; column += kStep * kVectors) {
    for (ptrdiff_t first = 0; first < rows; first += 2) {
      const ptrdiff_t second = first + 1 < rows ? first + 1 : first;
      Floats upper[kVectors] = {}, lower[kVectors] = {};
      for (int k = 0; k < depth; ++k) {
        const float a = left[first * depth + k], b = left[second * depth + k];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          const auto factor = load<Floats>(right + ptrdiff_t{k} * width + column + v * kStep);
          upper[v] += a * factor;
          lower[v] += b * factor;
        }
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        store(out + first * width + column + v * kStep, upper[v]);
        store(out + second * width + column + v * kStep, lower[v]);
      }
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
