// The median by Batcher's odd-even merge sort, unrolled. The compiler drops every minimum and
// maximum that the middle value does not depend on. For per-target sources only.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

// The pairs of places that are put in order, one after the other, to sort kSize values.
template <int kSize>
struct Network {
  struct Pair {
    int low, high;
  };
  Pair pairs[kSize * kSize / 2] = {};
  int length = 0;

  constexpr Network() { sort(0, kMaxNetworkSamples); }

 private:
  // Depth first, so that few values are in use at a time.
  constexpr void sort(int first, int count) {
    if (count == 1 || first + 1 >= kSize) return;
    sort(first, count / 2);
    sort(first + count / 2, count / 2);
    if (first + count / 2 < kSize) merge(first, count, 1);
  }

  constexpr void merge(int first, int count, int gap) {
    if (2 * gap >= count) return order(first, first + gap);
    merge(first, count, 2 * gap);
    merge(first + gap, count, 2 * gap);
    for (int i = first + gap; i + gap < first + count; i += 2 * gap) order(i, i + gap);
  }

  // Places from kSize on stand for values above all others, which never move.
  constexpr void order(int low, int high) {
    if (high < kSize) pairs[length++] = {low, high};
  }
};

// The lower median of 1 to kSize rows of at least kLanes pixels.
template <int kSize>
void median_by_network(const std::uint8_t* const* samples, int depth, std::uint8_t* out,
                       std::ptrdiff_t count) {
  constexpr int kSizeStep = 8;
  constexpr int kAhead = 6 * kCacheLine;
  if constexpr (kSize > kSizeStep) {
    if (depth <= kSize - kSizeStep) {
      return median_by_network<kSize - kSizeStep>(samples, depth, out, count);
    }
  }
  static constexpr Network<kSize> network;
  // Spare places get black and white in the numbers that leave the median in the middle.
  constexpr int kMiddle = (kSize - 1) / 2;
  const int first_white = depth + kMiddle - (depth - 1) / 2;
  const auto given = [=](int n) { return n <= kSize - kSizeStep || n < depth; };
  // After the first vector, loads are aligned if the samples are alike: none reads two cache lines.
  const auto address = [&](int n, std::ptrdiff_t x) {
    return reinterpret_cast<std::uintptr_t>(samples[n]) + x;
  };
  for (std::ptrdiff_t next = 0; next < count; next += kLanes - address(0, next) % kLanes) {
    const std::ptrdiff_t x = next + kLanes <= count ? next : count - kLanes;
    U8 values[kSize];
#pragma GCC unroll 64
    for (int n = 0; n < kSize; ++n) {
      if (given(n)) {
        values[n] = load<U8>(samples[n] + x);
      } else {
        values[n] = n < first_white ? U8{} : ~U8{};
      }
    }
#ifndef __SANITIZE_ADDRESS__  // Instrumented and unrolled, it takes minutes to compile.
#pragma GCC unroll 1024
#endif
    for (int i = 0; i < network.length; ++i) {
      // Prefetches are spread over the work, as a burst of them would stall it. They go only to
      // the second-level cache, because the samples compete for a few sets of the first.
      constexpr int kEvery = network.length / kSize;
      if (const int n = i / kEvery; i % kEvery == 0 && n < kSize && given(n)) {
        __builtin_prefetch(reinterpret_cast<const void*>(address(n, x + kAhead)), 0, 2);
      }
      const U8 a = values[network.pairs[i].low], b = values[network.pairs[i].high];
      values[network.pairs[i].low] = a < b ? a : b;
      values[network.pairs[i].high] = a > b ? a : b;
    }
    store(out + x, values[kMiddle]);
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
