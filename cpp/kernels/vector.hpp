// The vectors of one CPU target: one lane wide on the scalar target. For per-target sources only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)
// GCC 12 warns of the deliberately undefined vectors in its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
// The x86 intrinsic of the target's width. It is not defined for other targets.
#if KINETRACE_VECTOR_BYTES == 64
#define KINETRACE_X86(name) _mm512_##name
#elif KINETRACE_VECTOR_BYTES == 32
#define KINETRACE_X86(name) _mm256_##name
#else
#define KINETRACE_X86(name) _mm_##name
#endif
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

// kLanes values of 32 bits.
template <class Vector>
struct Wide {
  Vector part[4];
};

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

// The kLanes bytes at `from`.
inline Wide<I32> widen(const std::uint8_t* from) {
#if KINETRACE_VECTOR_BYTES > 16
  Wide<I32> wide;
  for (int i = 0; i < 4; ++i) {
    __m128i bytes{};
    __builtin_memcpy(&bytes, from + i * kLanes / 4, kLanes / 4);
    wide.part[i] = I32(KINETRACE_X86(cvtepu8_epi32)(bytes));
  }
  return wide;
#else
  using U16 = std::uint16_t __attribute__((vector_size(kLanes)));
  const U8 bytes = load<U8>(from);
  const U16 low = U16(shuffle<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(bytes, U8{}));
  const U16 high =
      U16(shuffle<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(bytes, U8{}));
  return {I32(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(low, U16{})),
          I32(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(low, U16{})),
          I32(shuffle<0, 8, 1, 9, 2, 10, 3, 11>(high, U16{})),
          I32(shuffle<4, 12, 5, 13, 6, 14, 7, 15>(high, U16{}))};
#endif
}

// A byte for each value, with the value's sign bit. Its other bits mean nothing.
inline U8 signs_of(const Wide<I32>& values) {
#ifdef KINETRACE_X86
  using Native = long long __attribute__((vector_size(kLanes)));
  const auto two = [&](int i) {
    return KINETRACE_X86(packs_epi32)(Native(values.part[i]), Native(values.part[i + 1]));
  };
  // Packing works within each 16 bytes, so wider vectors come out with their parts interleaved.
  const I32 mixed = I32(KINETRACE_X86(packs_epi16)(two(0), two(2)));
  return [&]<int... kPlaces>(std::integer_sequence<int, kPlaces...>) {
    constexpr int kPerPart = kLanes / 16;
    return U8(shuffle<kPlaces % kPerPart * 4 + kPlaces / kPerPart...>(mixed, mixed));
  }(std::make_integer_sequence<int, kLanes / 4>());
#else
  const auto odd = [](U8 a, U8 b) {
    return shuffle<1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31>(a, b);
  };
  return odd(odd(U8(values.part[0]), U8(values.part[1])),
             odd(U8(values.part[2]), U8(values.part[3])));
#endif
}

// Writes kLanes / 8 bytes of sign bits. The first of each eight lanes gives the highest bit.
inline void store_signs(std::uint8_t* to, U8 bytes) {
#if KINETRACE_VECTOR_BYTES > 16
  const U8 turned = [&]<int... kPlaces>(std::integer_sequence<int, kPlaces...>) {
    return shuffle<kPlaces ^ 7 ...>(bytes, bytes);
  }(std::make_integer_sequence<int, kLanes>());
#if KINETRACE_VECTOR_BYTES == 64
  store(to, _mm512_movepi8_mask(__m512i(turned)));
#else
  store(to, _mm256_movemask_epi8(__m256i(turned)));
#endif
#else
  using U64 = std::uint64_t __attribute__((vector_size(kLanes)));
  for (int i = 0; i < kLanes / 8; ++i) to[i] = U64(bytes >> 7)[i] * 0x8040201008040201 >> 56;
#endif
}

// Stores past the cache where a vector is one whole cache line, which then need not be read first.
// Call end_streaming before another thread reads the bytes.
inline void stream(std::uint8_t* to, U8 bytes) {
#if KINETRACE_VECTOR_BYTES == 64
  if (reinterpret_cast<std::uintptr_t>(to) % kLanes == 0) {
    return _mm512_stream_si512(reinterpret_cast<__m512i*>(to), __m512i(bytes));
  }
#endif
  store(to, bytes);
}

inline void end_streaming() {
#if KINETRACE_VECTOR_BYTES == 64
  _mm_sfence();
#endif
}

#endif

}  // namespace kinetrace::kernels::KINETRACE_TARGET
