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

// A block held in registers, to be compared with many others. `excess` is the other block's sum
// less its own, and `relit` is the block with a number added to each pixel, clipped to 0 and 255.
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
    return total(sum);
  }

  int excess(const std::uint8_t* other) const {
    __m128i sum{};
    for (int i = 0; i < 4; ++i) {
      sum = _mm_add_epi32(sum, _mm_sad_epu8(two_rows(other + 2 * i * stride_), __m128i{}));
      sum = _mm_sub_epi32(sum, _mm_sad_epu8(rows_[i], __m128i{}));
    }
    return total(sum);
  }

  Block relit(int light) const {
    const __m128i up = _mm_set1_epi8(char(light > 0 ? light : 0));
    const __m128i down = _mm_set1_epi8(char(light < 0 ? -light : 0));
    Block lit = *this;
    for (__m128i& row : lit.rows_) row = _mm_subs_epu8(_mm_adds_epu8(row, up), down);
    return lit;
  }

 private:
  static int total(__m128i halves) {
    return _mm_cvtsi128_si32(_mm_add_epi32(halves, _mm_unpackhi_epi64(halves, halves)));
  }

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

  int excess(const std::uint8_t* other) const {
    // The lanes wrap around, and their total fits in 16 bits with its sign.
    uint16x8_t sum = vdupq_n_u16(0);
    for (int i = 0; i < kBlock; ++i) {
      sum = vaddq_u16(sum, vsubl_u8(vld1_u8(other + i * stride_), rows_[i]));
    }
    return vaddvq_s16(vreinterpretq_s16_u16(sum));
  }

  Block relit(int light) const {
    const uint8x8_t up = vdup_n_u8(light > 0 ? light : 0), down = vdup_n_u8(light < 0 ? -light : 0);
    Block lit = *this;
    for (uint8x8_t& row : lit.rows_) row = vqsub_u8(vqadd_u8(row, up), down);
    return lit;
  }

 private:
  uint8x8_t rows_[kBlock];
  std::ptrdiff_t stride_;
};

#else

class Block {
 public:
  Block(const std::uint8_t* pixels, std::ptrdiff_t stride) : stride_(stride) {
    for (int y = 0; y < kBlock; ++y) __builtin_memcpy(rows_[y], pixels + y * stride, kBlock);
  }

  int sad(const std::uint8_t* other) const {
    int sum = 0;
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) sum += __builtin_abs(other[y * stride_ + x] - rows_[y][x]);
    }
    return sum;
  }

  int excess(const std::uint8_t* other) const {
    int sum = 0;
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) sum += other[y * stride_ + x] - rows_[y][x];
    }
    return sum;
  }

  Block relit(int light) const {
    Block lit = *this;
    for (auto& row : lit.rows_) {
      for (std::uint8_t& pixel : row) {
        const int value = pixel + light;
        pixel = value < 0 ? 0 : value > 255 ? 255 : value;
      }
    }
    return lit;
  }

 private:
  std::uint8_t rows_[kBlock][kBlock];
  std::ptrdiff_t stride_;
};

#endif

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)

// A vector holds one row of a block, or with AVX2 a row of its upper half and one of its lower.
constexpr int kRowBytes = kLanes < 32 ? kLanes : 32;
using I16 = std::int16_t __attribute__((vector_size(kRowBytes)));
using Dots = std::int32_t __attribute__((vector_size(kRowBytes)));
using Quad = std::int32_t __attribute__((vector_size(16)));
constexpr int kRowSteps = kBlock * 16 / kRowBytes;

struct Rows {
  I16 pixels;
  I16 slopes;  // The pixel to the right less the one to the left.
};

#if defined(__AVX2__)

inline Rows load_rows(const std::uint8_t* row, std::ptrdiff_t stride) {
  const __m256i bytes =
      _mm256_set_m128i(load<__m128i>(row - 1 + kRowSteps * stride), load<__m128i>(row - 1));
  const I16 columns{0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7};
  // A pick of -1 gives zero, and a pair of a pixel's neighbours is weighted -1, 1.
  const __m256i centres = _mm256_shuffle_epi8(bytes, __m256i(columns + 1 - 256));
  const __m256i sides = _mm256_shuffle_epi8(bytes, __m256i(columns + (columns + 2) * 256));
  return {I16(centres), I16(_mm256_maddubs_epi16(sides, _mm256_set1_epi16(0x01ff)))};
}

inline Dots dot_pairs(I16 a, I16 b) { return Dots(_mm256_madd_epi16(__m256i(a), __m256i(b))); }

inline Quad totals(Dots a, Dots b, Dots c, Dots d) {
  const __m256i all = _mm256_hadd_epi32(_mm256_hadd_epi32(__m256i(a), __m256i(b)),
                                        _mm256_hadd_epi32(__m256i(c), __m256i(d)));
  return Quad(_mm256_castsi256_si128(all)) + Quad(_mm256_extracti128_si256(all, 1));
}

#else

inline Rows load_rows(const std::uint8_t* row, std::ptrdiff_t) {
  const auto widened = [&](int x) {
    return I16(_mm_unpacklo_epi8(_mm_loadu_si64(row + x), _mm_setzero_si128()));
  };
  return {widened(0), widened(1) - widened(-1)};
}

inline Dots dot_pairs(I16 a, I16 b) { return Dots(_mm_madd_epi16(__m128i(a), __m128i(b))); }

inline Quad totals(Dots a, Dots b, Dots c, Dots d) {
  const auto fold = [](Dots p, Dots q) {
    return shuffle<0, 2, 4, 6>(p, q) + shuffle<1, 3, 5, 7>(p, q);
  };
  return fold(fold(a, b), fold(c, d));
}

#endif

inline BlockSums block_sums(const std::uint8_t* current, const std::uint8_t* previous,
                            std::ptrdiff_t stride) {
  const auto both = [&](std::ptrdiff_t at) {
    return load_rows(current + at, stride).pixels + load_rows(previous + at, stride).pixels;
  };
  Dots xx{}, xy{}, yy{}, xt{}, yt{}, tt{};
  I16 sum_x{}, sum_y{}, sum_t{};
#pragma GCC unroll 8
  for (int row = 0; row < kRowSteps; ++row) {
    const std::ptrdiff_t at = row * stride;
    const Rows now = load_rows(current + at, stride), before = load_rows(previous + at, stride);
    const I16 x = now.slopes + before.slopes, y = both(at + stride) - both(at - stride);
    const I16 t = now.pixels - before.pixels;
    xx += dot_pairs(x, x), xy += dot_pairs(x, y), yy += dot_pairs(y, y);
    xt += dot_pairs(x, t), yt += dot_pairs(y, t), tt += dot_pairs(t, t);
    sum_x += x, sum_y += y, sum_t += t;
  }
  const I16 ones = I16{} + 1;
  const Dots t = dot_pairs(sum_t, ones);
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
