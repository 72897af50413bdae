// The vectors of one CPU target: one lane wide on the scalar target. For per-target sources only.
#pragma once

#include <cstddef>
#include <cstdint>

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)
// GCC 12 warns of the deliberately undefined vectors in its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {

constexpr int kLanes = KINETRACE_VECTOR_BYTES;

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

// Picks lanes by number, counting through `a` and then `b`.
template <int... kPicks, class Vector>
Vector shuffle(Vector a, Vector b) {
#if defined(__clang__)
  return __builtin_shufflevector(a, b, kPicks...);
#else
  return __builtin_shuffle(a, b, decltype(a == b){kPicks...});
#endif
}

// The address need not be valid, so it is not formed by pointer arithmetic.
inline void prefetch(const void* base, std::ptrdiff_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

#if KINETRACE_VECTOR_BYTES > 1

using I32 = std::int32_t __attribute__((vector_size(kLanes)));
using F32 = float __attribute__((vector_size(kLanes)));

// kLanes values of 32 bits, in the order that is cheapest to reach from bytes. Only the functions
// below depend on that order.
template <class Vector>
struct Wide {
  Vector part[4];
};

#if KINETRACE_VECTOR_BYTES == 64

inline Wide<I32> widen(U8 bytes) {
  Wide<I32> wide;
  for (int i = 0; i < 4; ++i) {
    wide.part[i] =
        I32(_mm512_cvtepu8_epi32(load<__m128i>(reinterpret_cast<char*>(&bytes) + 16 * i)));
  }
  return wide;
}

inline U8 narrow(const Wide<I32>& masks) {
  __m128i parts[4];
  for (int i = 0; i < 4; ++i) parts[i] = _mm512_cvtepi32_epi8(__m512i(masks.part[i]));
  return load<U8>(parts);
}

inline Wide<F32> load_floats(const float* from) { return load<Wide<F32>>(from); }

inline void store_floats(float* to, const Wide<F32>& wide) { store(to, wide); }

#elif KINETRACE_VECTOR_BYTES == 32

// Part i holds values 4i to 4i + 3 of each half, as shuffles within a 16-byte half are the fast
// ones.
inline Wide<I32> widen(U8 bytes) {
  Wide<I32> wide;
  for (int i = 0; i < 4; ++i) {
    const I32 picks = (I32{0, 1, 2, 3, 0, 1, 2, 3} + 4 * i) | ~0xff;
    wide.part[i] = I32(_mm256_shuffle_epi8(__m256i(bytes), __m256i(picks)));
  }
  return wide;
}

// Each value must be 0 or -1.
inline U8 narrow(const Wide<I32>& masks) {
  const __m256i low = _mm256_packs_epi32(__m256i(masks.part[0]), __m256i(masks.part[1]));
  const __m256i high = _mm256_packs_epi32(__m256i(masks.part[2]), __m256i(masks.part[3]));
  return U8(_mm256_packs_epi16(low, high));
}

inline Wide<F32> load_floats(const float* from) {
  Wide<F32> wide;
  for (int i = 0; i < 4; ++i) wide.part[i] = _mm256_loadu2_m128(from + 16 + 4 * i, from + 4 * i);
  return wide;
}

inline void store_floats(float* to, const Wide<F32>& wide) {
  for (int i = 0; i < 4; ++i) _mm256_storeu2_m128(to + 16 + 4 * i, to + 4 * i, wide.part[i]);
}

#else

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

inline Wide<I32> widen(U8 bytes) {
  using U16 = std::uint16_t __attribute__((vector_size(kLanes)));
  const U16 low = U16(shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(bytes, U8{}));
  const U16 high =
      U16(shuffle<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(bytes, U8{}));
  return {I32(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(low, U16{})),
          I32(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(low, U16{})),
          I32(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(high, U16{})),
          I32(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(high, U16{}))};
}

// Each value must be 0 or -1.
inline U8 narrow(const Wide<I32>& masks) {
#if defined(__SSE2__)
  return U8(_mm_packs_epi16(_mm_packs_epi32(__m128i(masks.part[0]), __m128i(masks.part[1])),
                            _mm_packs_epi32(__m128i(masks.part[2]), __m128i(masks.part[3]))));
#else
  const auto even = [](U8 a, U8 b) {
    return shuffle<0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30>(a, b);
  };
  return even(even(U8(masks.part[0]), U8(masks.part[1])),
              even(U8(masks.part[2]), U8(masks.part[3])));
#endif
}

inline Wide<F32> load_floats(const float* from) {
  Wide<F32> wide;
  for (int i = 0; i < 4; ++i) wide.part[i] = load<F32>(from + 4 * i);
  return wide;
}

inline void store_floats(float* to, const Wide<F32>& wide) {
  for (int i = 0; i < 4; ++i) store(to + 4 * i, wide.part[i]);
}

#endif
#endif

}  // namespace kinetrace::kernels::KINETRACE_TARGET
