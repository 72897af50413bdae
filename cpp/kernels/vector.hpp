// The vectors of one CPU target: one lane wide on the scalar target. For per-target sources only.
#pragma once

#include <cstddef>
#include <cstdint>

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)
#include <immintrin.h>
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {

constexpr int kLanes = KINETRACE_VECTOR_BYTES;
constexpr int kCacheLine = 64;

// A comparison gives -1 in the lanes where it holds and 0 in the others.
using U8 = std::uint8_t __attribute__((vector_size(kLanes)));
using I8 = std::int8_t __attribute__((vector_size(kLanes)));

template <class Vector>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

// The address need not be valid, so it is not formed by pointer arithmetic.
inline void prefetch(const void* base, std::ptrdiff_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

#if KINETRACE_VECTOR_BYTES > 1

using I32 = std::int32_t __attribute__((vector_size(kLanes)));
using F32 = float __attribute__((vector_size(kLanes)));

// kLanes values of 32 bits, in order.
struct Wide {
  I32 part[4];
};

#if defined(__AVX2__)

inline Wide load_wide(const std::uint8_t* from) {
  Wide wide;
  for (int i = 0; i < 4; ++i)
    wide.part[i] = I32(_mm256_cvtepu8_epi32(_mm_loadu_si64(from + 8 * i)));
  return wide;
}

// Each value must be 0 or -1.
inline U8 narrow(const Wide& masks) {
  const __m256i low = _mm256_packs_epi32(__m256i(masks.part[0]), __m256i(masks.part[1]));
  const __m256i high = _mm256_packs_epi32(__m256i(masks.part[2]), __m256i(masks.part[3]));
  return U8(_mm256_permutevar8x32_epi32(_mm256_packs_epi16(low, high),
                                        _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

#else

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

inline Wide load_wide(const std::uint8_t* from) {
  using U16 = std::uint16_t __attribute__((vector_size(kLanes)));
  const U8 bytes = load<U8>(from);
  const U16 low = U16(__builtin_shufflevector(bytes, U8{}, 0, 16, 1, 17, 2, 18, 3, 19,  //
                                              4, 20, 5, 21, 6, 22, 7, 23));
  const U16 high = U16(__builtin_shufflevector(bytes, U8{}, 8, 24, 9, 25, 10, 26, 11, 27,  //
                                               12, 28, 13, 29, 14, 30, 15, 31));
  return {I32(__builtin_shufflevector(low, U16{}, 0, 8, 1, 9, 2, 10, 3, 11)),
          I32(__builtin_shufflevector(low, U16{}, 4, 12, 5, 13, 6, 14, 7, 15)),
          I32(__builtin_shufflevector(high, U16{}, 0, 8, 1, 9, 2, 10, 3, 11)),
          I32(__builtin_shufflevector(high, U16{}, 4, 12, 5, 13, 6, 14, 7, 15))};
}

// Each value must be 0 or -1.
inline U8 narrow(const Wide& masks) {
#if defined(__SSE2__)
  return U8(_mm_packs_epi16(_mm_packs_epi32(__m128i(masks.part[0]), __m128i(masks.part[1])),
                            _mm_packs_epi32(__m128i(masks.part[2]), __m128i(masks.part[3]))));
#else
  const auto even = [](U8 a, U8 b) {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  };
  return even(even(U8(masks.part[0]), U8(masks.part[1])),
              even(U8(masks.part[2]), U8(masks.part[3])));
#endif
}

#endif
#endif

}  // namespace kinetrace::kernels::KINETRACE_TARGET
