// Sums over one 8x8 block. For per-target sources only.
#pragma once

#include "kernels/search.hpp"
#include "kernels/vector.hpp"

#if KINETRACE_VECTOR_BYTES > 1 && defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {

struct BlockSums {
  int value[kSums];
};

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)

// A block held in registers, to be compared with many others.
class Block {
 public:
  Block(const std::uint8_t* pixels, std::ptrdiff_t stride) : stride_(stride) {
    for (int i = 0; i < 4; ++i) rows_[i] = two_rows(pixels + 2 * i * stride);
  }

  int sad(const std::uint8_t* other) const {
    __m128i sum = _mm_sad_epu8(two_rows(other), rows_[0]);
    for (int i = 1; i < 4; ++i) {
      sum = _mm_add_epi32(sum, _mm_sad_epu8(two_rows(other + 2 * i * stride_), rows_[i]));
    }
    return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_unpackhi_epi64(sum, sum)));
  }

 private:
  __m128i two_rows(const std::uint8_t* first) const {
    return _mm_castps_si128(_mm_loadh_pi(_mm_castsi128_ps(_mm_loadu_si64(first)),
                                         reinterpret_cast<const __m64*>(first + stride_)));
  }

  __m128i rows_[4];
  std::ptrdiff_t stride_;
};

#elif KINETRACE_VECTOR_BYTES > 1 && defined(__aarch64__)

class Block {
 public:
  Block(const std::uint8_t* pixels, std::ptrdiff_t stride) : stride_(stride) {
    for (int i = 0; i < kBlock; ++i) rows_[i] = vld1_u8(pixels + i * stride);
  }

  int sad(const std::uint8_t* other) const {
    uint16x8_t sum = vabdl_u8(rows_[0], vld1_u8(other));
    for (int i = 1; i < kBlock; ++i) sum = vabal_u8(sum, rows_[i], vld1_u8(other + i * stride_));
    return vaddvq_u16(sum);
  }

 private:
  uint8x8_t rows_[kBlock];
  std::ptrdiff_t stride_;
};

#else

class Block {
 public:
  Block(const std::uint8_t* pixels, std::ptrdiff_t stride) : pixels_(pixels), stride_(stride) {}

  int sad(const std::uint8_t* other) const {
    int sum = 0;
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) {
        sum += __builtin_abs(pixels_[y * stride_ + x] - other[y * stride_ + x]);
      }
    }
    return sum;
  }

 private:
  const std::uint8_t* pixels_;
  std::ptrdiff_t stride_;
};

#endif

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)

// A vector holds one row of a block, or with AVX2 a row of its upper half and one of its lower.
using I16 = std::int16_t __attribute__((vector_size(kLanes)));
using Quad = std::int32_t __attribute__((vector_size(16)));
constexpr int kRowSteps = kBlock * 16 / kLanes;

#if defined(__AVX2__)

inline I16 load_rows(const std::uint8_t* row, std::ptrdiff_t stride) {
  const auto* lower = reinterpret_cast<const __m64*>(row + kRowSteps * stride);
  return I16(_mm256_cvtepu8_epi16(
      _mm_castps_si128(_mm_loadh_pi(_mm_castsi128_ps(_mm_loadu_si64(row)), lower))));
}

inline I32 dot_pairs(I16 a, I16 b) { return I32(_mm256_madd_epi16(__m256i(a), __m256i(b))); }

inline Quad totals(I32 a, I32 b, I32 c, I32 d) {
  const __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32(__m256i(a), __m256i(b)),
                                        _mm256_hadd_epi32(__m256i(c), __m256i(d)));
  return Quad(_mm256_castsi256_si128(all)) + Quad(_mm256_extracti128_si256(all, 1));
}

#else

inline I16 load_rows(const std::uint8_t* row, std::ptrdiff_t) {
  return I16(_mm_unpacklo_epi8(_mm_loadu_si64(row), _mm_setzero_si128()));
}

inline I32 dot_pairs(I16 a, I16 b) { return I32(_mm_madd_epi16(__m128i(a), __m128i(b))); }

inline Quad totals(I32 a, I32 b, I32 c, I32 d) {
  const auto fold = [](I32 p, I32 q) {
    return shuffle<0, 2, 4, 6>(p, q) + shuffle<1, 3, 5, 7>(p, q);
  };
  return fold(fold(a, b), fold(c, d));
}

#endif

inline BlockSums block_sums(const std::uint8_t* current, const std::uint8_t* previous,
                            std::ptrdiff_t stride) {
  const auto both = [&](std::ptrdiff_t at) {
    return load_rows(current + at, stride) + load_rows(previous + at, stride);
  };
  I32 xx{}, xy{}, yy{}, xt{}, yt{}, tt{};
  I16 sum_x{}, sum_y{}, sum_t{};
#pragma GCC unroll 8
  for (int row = 0; row < kRowSteps; ++row) {
    const std::ptrdiff_t at = row * stride;
    const I16 x = both(at + 1) - both(at - 1), y = both(at + stride) - both(at - stride);
    const I16 t = load_rows(current + at, stride) - load_rows(previous + at, stride);
    xx += dot_pairs(x, x), xy += dot_pairs(x, y), yy += dot_pairs(y, y);
    xt += dot_pairs(x, t), yt += dot_pairs(y, t), tt += dot_pairs(t, t);
    sum_x += x, sum_y += y, sum_t += t;
  }
  const I16 ones = I16{} + 1;
  const I32 t = dot_pairs(sum_t, ones);
  const Quad first = totals(xx, xy, yy, xt);
  const Quad second = totals(yt, tt, dot_pairs(sum_x, ones), dot_pairs(sum_y, ones));
  return {first[0],  first[1],  first[2],
          first[3],  second[0], second[1],
          second[2], second[3], totals(t, t, t, t)[0]};
}

#else

inline BlockSums block_sums(const std::uint8_t* current, const std::uint8_t* previous,
                            std::ptrdiff_t stride) {
  const auto both = [&](std::ptrdiff_t at) { return current[at] + previous[at]; };
  BlockSums sums{};
  for (int row = 0; row < kBlock; ++row) {
    for (int column = 0; column < kBlock; ++column) {
      const std::ptrdiff_t at = row * stride + column;
      const std::int16_t x = both(at + 1) - both(at - 1), y = both(at + stride) - both(at - stride);
      const std::int16_t t = current[at] - previous[at];
      const int terms[kSums] = {x * x, x * y, y * y, x * t, y * t, t * t, x, y, t};
      for (int i = 0; i < kSums; ++i) sums.value[i] += terms[i];
    }
  }
  return sums;
}

#endif

}  // namespace kinetrace::kernels::KINETRACE_TARGET
