// Arithmetic on several 8x8 blocks at once, one to a lane. For per-target sources only.
#pragma once

#include <utility>

#include "core/blocks.hpp"
#include "kernels/vector.hpp"

#if KINETRACE_VECTOR_BYTES > 1 && defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {

constexpr int kBytes = kLanes > kBlock ? kLanes : kBlock;
// The blocks in a group. Each has a lane of Ints or Floats, and half of them fit in Longs.
constexpr int kGroup = kBytes / 4, kHalf = kGroup / 2;

using Bytes = std::uint8_t __attribute__((vector_size(kBytes)));
using Shorts = std::int16_t __attribute__((vector_size(kBytes)));
using Words = std::uint16_t __attribute__((vector_size(kBytes)));
using Ints = std::int32_t __attribute__((vector_size(kBytes)));
using Floats = float __attribute__((vector_size(kBytes)));
using Longs = std::uint64_t __attribute__((vector_size(kBytes)));

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

template <class Vector>
Vector least(Vector a, Vector b) {
  return a < b ? a : b;
}

template <class Vector>
Vector most(Vector a, Vector b) {
  return a > b ? a : b;
}

// Lane i is lane pick(i) of `a` and then `b`.
template <class Vector, class Pick>
Vector picked(Vector a, Vector b, Pick) {
  return [&]<int... i>(std::integer_sequence<int, i...>) {
    return shuffle<Pick{}(i)...>(a, b);
  }(std::make_integer_sequence<int, sizeof a / sizeof a[0]>{});
}

// 0, 1, 2 and so on.
inline Ints lanes() {
  constexpr int kCounting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load<Ints>(kCounting);
}

// Each lane of one half, twice.
template <class Vector>
Vector doubled(Vector v, int half) {
  return half == 0 ? picked(v, v, [](int i) { return i / 2; })
                   : picked(v, v, [](int i) { return kHalf + i / 2; });
}

// A value for each block, from two halves that hold one in the first lane of each pair.
inline Ints joined(Ints a, Ints b) {
  return picked(a, b, [](int i) { return 2 * i; });
}

// Where the pixels of half of a group's blocks are, and how far on is one to the right or below.
struct Layout {
  const std::uint8_t* first;
  std::ptrdiff_t across, down;

  Bytes row(int x, int y) const { return load<Bytes>(first + x * across + y * down); }
};

// A group's blocks, shifted by x and y. Like each other kind of blocks, it gives a row of one half.
struct Blocks {
  const Layout* halves;
  int x, y;

  Bytes row(int half, int index) const { return halves[half].row(x, y + index); }
};

// What each CPU does in its own way:
// - `bits` has a bit for each lane of a comparison, and `root` is the square root.
// - `load_parts` fills a vector with 16 bytes from every second place.
// - `half_sad` is the sum of absolute differences of each block in one half.
// - `Products` adds up a * b. Its `pairs` are sums of two lanes.
#if KINETRACE_VECTOR_BYTES > 1 && defined(__SSE2__)

#if KINETRACE_VECTOR_BYTES == 64

inline unsigned bits(Ints mask) { return _mm512_movepi32_mask(__m512i(mask)); }
inline Floats root(Floats v) { return _mm512_sqrt_ps(v); }
inline Ints row_sad(Bytes a, Bytes b) { return Ints(_mm512_sad_epu8(__m512i(a), __m512i(b))); }
inline Ints dot(Shorts a, Shorts b) { return Ints(_mm512_madd_epi16(__m512i(a), __m512i(b))); }
inline Longs load_parts(const std::uint8_t* line, const int* at) {
  __m512i all = _mm512_castsi128_si512(load<__m128i>(line + at[0]));
  all = _mm512_inserti32x4(all, load<__m128i>(line + at[2]), 1);
  all = _mm512_inserti32x4(all, load<__m128i>(line + at[4]), 2);
  return Longs(_mm512_inserti32x4(all, load<__m128i>(line + at[6]), 3));
}

#elif KINETRACE_VECTOR_BYTES == 32

inline unsigned bits(Ints mask) { return _mm256_movemask_ps(__m256(mask)); }
inline Floats root(Floats v) { return _mm256_sqrt_ps(v); }
inline Ints row_sad(Bytes a, Bytes b) { return Ints(_mm256_sad_epu8(__m256i(a), __m256i(b))); }
inline Ints dot(Shorts a, Shorts b) { return Ints(_mm256_madd_epi16(__m256i(a), __m256i(b))); }
inline Longs load_parts(const std::uint8_t* line, const int* at) {
  return Longs(_mm256_set_m128i(load<__m128i>(line + at[2]), load<__m128i>(line + at[0])));
}

#else

inline unsigned bits(Ints mask) { return _mm_movemask_ps(__m128(mask)); }
inline Floats root(Floats v) { return _mm_sqrt_ps(v); }
inline Ints row_sad(Bytes a, Bytes b) { return Ints(_mm_sad_epu8(__m128i(a), __m128i(b))); }
inline Ints dot(Shorts a, Shorts b) { return Ints(_mm_madd_epi16(__m128i(a), __m128i(b))); }

#endif

Ints half_sad(const auto& a, const auto& b, int half) {
  Ints sum{};
#pragma GCC unroll 8
  for (int y = 0; y < kBlock; ++y) sum += row_sad(a.row(half, y), b.row(half, y));
  return sum;
}

struct Products {
  Ints sum{};
  void add(Shorts a, Shorts b) { sum += dot(a, b); }
  Ints pairs() const { return sum; }
};

#elif KINETRACE_VECTOR_BYTES > 1 && defined(__aarch64__)

inline unsigned bits(Ints mask) { return vaddvq_s32(mask & Ints{1, 2, 4, 8}); }
inline Floats root(Floats v) { return vsqrtq_f32(v); }

Ints half_sad(const auto& a, const auto& b, int half) {
  uint16x8_t sum{};
#pragma GCC unroll 8
  for (int y = 0; y < kBlock; ++y) {
    sum = vpadalq_u8(sum, vabdq_u8(a.row(half, y), b.row(half, y)));
  }
  return Ints(vpaddlq_u32(vpaddlq_u16(sum)));
}

struct Products {
  int32x4_t low{}, high{};
  void add(Shorts a, Shorts b) {
    low = vmlal_s16(low, vget_low_s16(a), vget_low_s16(b)), high = vmlal_high_s16(high, a, b);
  }
  Ints pairs() const { return vpaddq_s32(low, high); }
};

#else

inline unsigned bits(Ints mask) {
  unsigned all = 0;
  for (int i = 0; i < kGroup; ++i) all |= (mask[i] & 1) << i;
  return all;
}

inline Floats root(Floats v) {
  for (int i = 0; i < kGroup; ++i) v[i] = __builtin_sqrtf(v[i]);
  return v;
}

Ints half_sad(const auto& a, const auto& b, int half) {
  int sums[kGroup] = {};
  for (int y = 0; y < kBlock; ++y) {
    const Bytes p = a.row(half, y), q = b.row(half, y);
    for (int x = 0; x < kBytes; ++x) sums[x / kBlock * 2] += __builtin_abs(p[x] - q[x]);
  }
  return load<Ints>(sums);
}

struct Products {
  int sums[kGroup] = {};
  void add(Shorts a, Shorts b) {
    for (int i = 0; i < 2 * kGroup; ++i) sums[i / 2] += a[i] * b[i];
  }
  Ints pairs() const { return load<Ints>(sums); }
};

#endif

inline bool any(Ints mask) { return bits(mask) != 0; }

// Eight pixels from each of kHalf places, and the eight that follow.
struct Sixteen {
  Longs first, next;
};

inline Sixteen load_sixteen(const std::uint8_t* line, const int* at) {
#if KINETRACE_VECTOR_BYTES > 16
  const Longs a = load_parts(line, at), b = load_parts(line, at + 1);
  return {picked(a, b, [](int i) { return i % 2 * kHalf + i / 2 * 2; }),
          picked(a, b, [](int i) { return i % 2 * kHalf + i / 2 * 2 + 1; })};
#else
  Sixteen pixels{};
  for (int i = 0; i < kHalf; ++i) {
    pixels.first[i] = load<std::uint64_t>(line + at[i]);
    pixels.next[i] = load<std::uint64_t>(line + at[i] + kBlock);
  }
  return pixels;
#endif
}

// The pixels of a picture at a place for each block: 8 wide and kHeight high, with kBorder more on
// every side. Neighbours that move alike lie side by side, and are read where they are.
template <int kHeight, int kBorder>
class Patches {
 public:
  Patches(const std::uint8_t* picture, std::ptrdiff_t stride, Ints at) {
    read(picture, stride, at);
  }
  Patches(const Patches&) = delete;

  void read(const std::uint8_t* picture, std::ptrdiff_t stride, Ints at) {
    int places[kGroup];
    store(places, at);
    const Ints start = at - lanes() * kBlock;
    const unsigned scattered = bits(start != picked(start, start, [](int i) { return i & kHalf; }));
    for (int half = 0; half < 2; ++half) {
      if (kHalf == 1 || (scattered >> half * kHalf & ((1 << kHalf) - 1)) == 0) {
        halves_[half] = {picture + places[half * kHalf], 1, stride};
      } else {
        gather(picture - kBorder * (stride + 1), stride, places + half * kHalf, copies_[half]);
        const Longs* first = copies_[half] + kBorder * (kShifts + 1);
        halves_[half] = {reinterpret_cast<const std::uint8_t*>(first), kBytes, kShifts * kBytes};
      }
    }
  }

  Blocks at(int x = 0, int y = 0) const { return {halves_, x, y}; }

 private:
  static constexpr int kRows = kHeight + 2 * kBorder, kShifts = 1 + 2 * kBorder;

  [[gnu::noinline]] static void gather(const std::uint8_t* line, std::ptrdiff_t stride,
                                       const int* at, Longs* __restrict out) {
#pragma GCC unroll 2
    for (int y = 0; y < kRows; ++y, line += stride) {
      const auto [first, next] = load_sixteen(line, at);
      *out++ = first;
      for (int x = 1; x < kShifts; ++x) *out++ = first >> 8 * x | next << (64 - 8 * x);
    }
  }

  Layout halves_[2];
  Longs copies_[2][kRows * kShifts];
};

using Windows = Patches<kBlock, 1>;

Ints sad(const auto& a, const auto& b) { return joined(half_sad(a, b, 0), half_sad(a, b, 1)); }

inline Ints total(const Blocks& blocks) {
  struct Black {
    Bytes row(int, int) const { return Bytes{}; }
  };
  return sad(blocks, Black{});
}

// Blocks with a number added to each one's pixels, clipped to 0 and 255.
class Relit {
 public:
  Relit(const Blocks& blocks, Ints light) : blocks_(blocks) {
    const auto each_byte = [](Ints v, int half) {
      const Words twice = Words(v | v << 16);
      return Bytes(doubled(Ints(twice | twice << 8), half));
    };
    for (int half = 0; half < 2; ++half) {
      up_[half] = each_byte(most(light, Ints{}), half);
      down_[half] = each_byte(most(-light, Ints{}), half);
    }
  }

  Bytes row(int half, int y) const {
    return most(least(blocks_.row(half, y), ~up_[half]), down_[half]) + (up_[half] - down_[half]);
  }

 private:
  Blocks blocks_;
  Bytes up_[2], down_[2];
};

// Sums over a block at its offset, of x and y, the central differences of both pictures added
// together, of t, the current picture less the previous one, and of their products.
enum Sum { kXX, kXY, kYY, kXT, kYT, kTT, kX, kY, kT, kSums };

struct BlockSums {
  Ints value[kSums];
};

inline BlockSums block_sums(const Windows& current, const Windows& previous) {
  Ints halves[2][kSums];
  for (int half = 0; half < 2; ++half) {
    // Every second pixel of a row, from column -1, 0, 1 or 2 on.
    const auto pixels = [&](const Windows& windows, int row, int column) {
      const Words two = Words(windows.at(column < 1 ? -1 : 1).row(half, row));
      return Shorts(column % 2 != 0 ? two & 255 : two >> 8);
    };
    const auto both = [&](int row, int column) {
      return pixels(current, row, column) + pixels(previous, row, column);
    };
    Products sums[kSums];
    Shorts above[] = {both(-1, 0), both(-1, 1)}, here[] = {both(0, 0), both(0, 1)};
    // The differences down a column add up to those of its ends.
    Shorts sum_x{}, sum_y = -(above[0] + above[1] + here[0] + here[1]), sum_t{};
#pragma GCC unroll 2
    for (int row = 0; row < kBlock; ++row) {
      const Shorts across[] = {here[1] - both(row, -1), both(row, 2) - here[0]};
      for (int odd = 0; odd < 2; ++odd) {
        const Shorts below = both(row + 1, odd), x = across[odd], y = below - above[odd];
        const Shorts t = pixels(current, row, odd) - pixels(previous, row, odd);
        sums[kXX].add(x, x), sums[kXY].add(x, y), sums[kYY].add(y, y);
        sums[kXT].add(x, t), sums[kYT].add(y, t), sums[kTT].add(t, t);
        sum_x += x, sum_t += t;
        above[odd] = here[odd], here[odd] = below;
      }
    }
    sum_y += above[0] + above[1] + here[0] + here[1];
    const Shorts ones = Shorts{} + 1;
    sums[kX].add(sum_x, ones), sums[kY].add(sum_y, ones), sums[kT].add(sum_t, ones);
    for (int i = 0; i < kSums; ++i) {
      halves[half][i] = sums[i].pairs() + Ints(Longs(sums[i].pairs()) >> 32);
    }
  }
  BlockSums all;
  for (int i = 0; i < kSums; ++i) all.value[i] = joined(halves[0][i], halves[1][i]);
  return all;
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
