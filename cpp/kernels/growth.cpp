// The background of a few pixels stays in registers while it follows them through several frames.
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

// One row of `depth` frames, and the state of its pixels. Only Growth has a `mask`.
struct Strip {
  const FrameRow* rows;
  int depth;
  float* background;
  uint8_t* mask;
};

// With bits, `begin` is a multiple of 8.
void subtract_pixels(Strip strip, ptrdiff_t begin, ptrdiff_t end, Subtraction settings) {
  for (int t = 0; t < strip.depth; ++t) {
    const auto [pixels, out] = strip.rows[t];
    for (ptrdiff_t x = begin; x < end; ++x) {
      const float difference = pixels[x] - strip.background[x];
      strip.background[x] += settings.alpha * difference;
      const uint8_t now = __builtin_fabsf(difference) > settings.threshold;
      const uint8_t on = strip.mask ? now & ~strip.mask[x] : now;
      if (strip.mask) strip.mask[x] = now;
      if (out == nullptr) continue;
      if (settings.format == MaskFormat::bits) {
        out[x / 8] = (x % 8 == 0 ? 0 : out[x / 8]) | on << (7 - x % 8);
      } else {
        out[x] = on;
      }
    }
  }
}

#if KINETRACE_VECTOR_BYTES > 1

// From this many pixels on, it pays to align the stores and to stream them.
constexpr ptrdiff_t kLongRow = 4096;

// Tests |difference| > threshold exactly, for a threshold of 0 or at least kLeast.
class Threshold {
 public:
  static constexpr float kLeast = 1e-18f;

#ifdef __FMA__
  // The square, rounded up, is still below the square of the next float. So the sign of one fused
  // operation, limit - difference * difference, is the answer.
  explicit Threshold(float threshold) : limit_(threshold * threshold) {
    const bool low = limit_ < double{threshold} * threshold;
    limit_ = __builtin_bit_cast(float, __builtin_bit_cast(std::int32_t, limit_) + low);
  }
  I32 negative_if_over(F32 difference) const {
    return I32(KINETRACE_X86(fnmadd_ps)(difference, difference, F32{} + limit_));
  }
#else
  // Floats that are not negative are ordered as their bits are.
  explicit Threshold(float threshold) : limit_(threshold) {}
  I32 negative_if_over(F32 difference) const {
    return __builtin_bit_cast(std::int32_t, limit_) - (I32(difference) & 0x7fffffff);
  }
#endif

 private:
  float limit_;
};

template <bool kGrowth, MaskFormat kFormat>
void subtract_vectors(Strip strip, ptrdiff_t begin, ptrdiff_t end, Subtraction settings) {
  constexpr int kAhead = 8 * kCacheLine;
  const Threshold threshold(settings.threshold);
  for (ptrdiff_t x = begin; x < end; x += kLanes) {
    F32 levels[4];
    for (int i = 0; i < 4; ++i) levels[i] = load<F32>(strip.background + x + i * kLanes / 4);
    U8 before = kGrowth ? -load<U8>(strip.mask + x) : U8{};
    for (int t = 0; t < strip.depth; ++t) {
      const auto [pixels, out] = strip.rows[t];
      prefetch(pixels + x, kAhead);
      Wide<I32> wide = widen(pixels + x);
      for (int i = 0; i < 4; ++i) {
        const F32 difference = __builtin_convertvector(wide.part[i], F32) - levels[i];
        levels[i] += settings.alpha * difference;
        wide.part[i] = threshold.negative_if_over(difference);
      }
      const U8 now = signs_of(wide), on = now & ~before;
      if constexpr (kGrowth) before = now;
      if (out == nullptr) continue;
      if constexpr (kFormat == MaskFormat::bits) {
        store_signs(out + x / 8, on);
      } else if constexpr (kFormat == MaskFormat::streamed) {
        stream(out + x, U8(I32(on) >> 7) & 1);
      } else {
        prefetch(out + x, kAhead);
        store(out + x, U8(I32(on) >> 7) & 1);
      }
    }
    for (int i = 0; i < 4; ++i) store(strip.background + x + i * kLanes / 4, levels[i]);
    if constexpr (kGrowth) store(strip.mask + x, U8(I32(before) >> 7) & 1);
  }
}

// Calls inner(), which may change some of the vector at `x`, and then does that whole vector from
// a copy of how it was. So the ends of a row need no loop over single pixels.
template <bool kGrowth, MaskFormat kFormat>
void overlap(Strip strip, ptrdiff_t x, Subtraction settings, const auto& inner) {
  uint8_t pixels[kSubtractionDepth][kLanes], mask[kLanes];
  float background[kLanes];
  FrameRow rows[kSubtractionDepth];
  for (int t = 0; t < strip.depth; ++t) {
    uint8_t* const out = strip.rows[t].out;
    __builtin_memcpy(pixels[t], strip.rows[t].pixels + x, kLanes);
    rows[t] = {pixels[t], out ? out + (kFormat == MaskFormat::bits ? x / 8 : x) : nullptr};
  }
  __builtin_memcpy(background, strip.background + x, sizeof background);
  if constexpr (kGrowth) __builtin_memcpy(mask, strip.mask + x, kLanes);
  inner();
  subtract_vectors<kGrowth, kFormat>({rows, strip.depth, background, mask}, 0, kLanes, settings);
  __builtin_memcpy(strip.background + x, background, sizeof background);
  if constexpr (kGrowth) __builtin_memcpy(strip.mask + x, mask, kLanes);
}

// Returns how many of the first pixels it did.
template <bool kGrowth, MaskFormat kFormat>
ptrdiff_t subtract_row(Strip strip, ptrdiff_t count, Subtraction settings) {
  if constexpr (kFormat == MaskFormat::bits) count -= count % 8;
  if (count < kLanes) return 0;
  ptrdiff_t begin = 0;
  if (kFormat != MaskFormat::bits && count >= kLongRow) {
    for (int t = 0; t < strip.depth && begin == 0; ++t) {
      begin = -reinterpret_cast<std::uintptr_t>(strip.rows[t].out) % kLanes;
    }
  }
  const ptrdiff_t end = count - (count - begin) % kLanes;
  const auto middle = [&] { subtract_vectors<kGrowth, kFormat>(strip, begin, end, settings); };
  const auto to_end = [&] {
    end == count ? middle() : overlap<kGrowth, kFormat>(strip, count - kLanes, settings, middle);
  };
  begin == 0 ? to_end() : overlap<kGrowth, kFormat>(strip, 0, settings, to_end);
  if constexpr (kFormat == MaskFormat::streamed) end_streaming();
  return count;
}

#endif

template <bool kGrowth>
void subtract(Strip strip, ptrdiff_t count, Subtraction settings) {
  // A vector that is part of a cache line needs the line to stay until the next one. Frames often
  // fall in the same cache set, which holds eight lines on many CPUs.
  if (constexpr int kMost = 4; kLanes < kCacheLine && strip.depth > kMost) {
    subtract<kGrowth>({strip.rows, kMost, strip.background, strip.mask}, count, settings);
    strip.rows += kMost, strip.depth -= kMost;
  }
  ptrdiff_t done = 0;
#if KINETRACE_VECTOR_BYTES > 1
  using enum MaskFormat;
  if (settings.threshold == 0 || settings.threshold >= Threshold::kLeast) {
    if (settings.format == bits) {
      done = subtract_row<kGrowth, bits>(strip, count, settings);
    } else if (kLanes == kCacheLine && settings.format == streamed && count >= kLongRow) {
      done = subtract_row<kGrowth, streamed>(strip, count, settings);
    } else {
      done = subtract_row<kGrowth, bytes>(strip, count, settings);
    }
  }
#endif
  if (done < count) subtract_pixels(strip, done, count, settings);
}

}  // namespace

void foreground(const FrameRow* rows, int depth, float* background, ptrdiff_t count,
                Subtraction settings) {
  subtract<false>({rows, depth, background, nullptr}, count, settings);
}

void growth_patterns(const FrameRow* rows, int depth, float* background, uint8_t* mask,
                     ptrdiff_t count, Subtraction settings) {
  subtract<true>({rows, depth, background, mask}, count, settings);
}

void growth(const uint8_t* before, const uint8_t* after, uint8_t* __restrict grown,
            ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) grown[i] = (after[i] != 0) & (before[i] == 0);
}

ptrdiff_t count_changed(const uint8_t* before, const uint8_t* after, ptrdiff_t count,
                        uint8_t levels) {
  ptrdiff_t total = 0, x = 0;
  while (x + kLanes <= count) {
    U8 counts{};
    for (int n = 0; n < 255 && x + kLanes <= count; ++n, x += kLanes) {
      const U8 a = load<U8>(before + x), b = load<U8>(after + x);
      counts -= U8((a > b ? a : b) - (a > b ? b : a) > levels);
    }
    for (int i = 0; i < kLanes; ++i) total += counts[i];
  }
  for (; x < count; ++x) total += __builtin_abs(before[x] - after[x]) > levels;
  return total;
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
