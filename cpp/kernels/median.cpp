// Few samples go through a selection network (network.hpp). More are counted: the median is the
// highest level that has at most (n - 1) / 2 samples below it. Counting is a compare and a subtract
// on whole vectors, with no branch on the data.
#include "kernels/network.hpp"
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

constexpr int kVectors = 4;
constexpr int kBlockWidth = kVectors * kLanes;

// The pixels that are worked on together.
struct Block {
  U8 part[kVectors];
};

Block load_block(const uint8_t* from, ptrdiff_t available) {
  Block block{};
  __builtin_memcpy(&block, from, available < kBlockWidth ? available : kBlockWidth);
  return block;
}

// x86 compares only signed bytes, which are in the same order once the top bit is flipped.
I8 as_signed(U8 levels) { return I8(levels ^ 0x80); }

// A block of each sample, side by side: in place, the frames would compete for a few cache sets.
class Stack {
 public:
  Stack(const uint8_t* const* samples, int depth, ptrdiff_t x, ptrdiff_t available)
      : depth_(depth) {
    if (available >= kBlockWidth) {
      fill([&](int n) {
        for (int i = 0; i < kBlockWidth; i += kCacheLine) prefetch(samples[n] + x, kAhead + i);
        Block block;
        for (int v = 0; v < kVectors; ++v) block.part[v] = load<U8>(samples[n] + x + v * kLanes);
        return block;
      });
    } else {
      fill([&](int n) { return load_block(samples[n] + x, available); });
    }
  }

  // Each pixel's lowest sample.
  const Block& lowest() const { return lowest_; }

  // No sample is above its pixel's lowest by more than this.
  uint8_t reach() const {
    uint8_t reach = 0;
    for (int i = 0; i < kLanes; ++i) reach |= ranges_[i];
    return reach;
  }

  Block count_below(const Block& levels) const {
    Block counts{};
    for (int n = 0; n < depth_; ++n) {
      for (int v = 0; v < kVectors; ++v) {
        counts.part[v] -= U8(values_[n][v] < as_signed(levels.part[v]));
      }
    }
    return counts;
  }

 private:
  static constexpr int kAhead = 256;

  template <class Read>
  void fill(const Read& read) {
    U8 low[kVectors], high[kVectors] = {};
    for (U8& part : low) part = ~U8{};
    for (int n = 0; n < depth_; ++n) {
      const Block block = read(n);
      for (int v = 0; v < kVectors; ++v) {
        const U8 value = block.part[v], below = low[v], above = high[v];
        low[v] = value < below ? value : below;
        high[v] = value > above ? value : above;
        values_[n][v] = as_signed(value);
      }
    }
    for (int v = 0; v < kVectors; ++v) {
      lowest_.part[v] = low[v];
      ranges_ |= high[v] - low[v];
    }
  }

  int depth_;
  Block lowest_;
  U8 ranges_{};
  I8 values_[kMaxSamples][kVectors];
};

void median_by_counting(const uint8_t* const* samples, int depth, uint8_t* out, ptrdiff_t count) {
  const uint8_t rank = (depth - 1) / 2;
  for (ptrdiff_t x = 0; x < count; x += kBlockWidth) {
    const Stack stack(samples, depth, x, count - x);
    // A binary search upwards from the lowest sample. Where the scene is still, it is short.
    Block found = stack.lowest();
    const uint8_t reach = stack.reach();
    for (uint8_t rise = 128; rise != 0; rise >>= 1) {
      if (rise > reach) continue;
      Block trial;
      for (int v = 0; v < kVectors; ++v) trial.part[v] = found.part[v] + rise;
      const Block below = stack.count_below(trial);
      for (int v = 0; v < kVectors; ++v) {
        const U8 wrapped = U8(trial.part[v] < rise);
        found.part[v] += U8(below.part[v] <= rank) & ~wrapped & rise;
      }
    }
    __builtin_memcpy(out + x, &found, count - x < kBlockWidth ? count - x : kBlockWidth);
  }
}

}  // namespace

void median(const uint8_t* const* samples, int depth, uint8_t* out, ptrdiff_t count) {
  if constexpr (kLanes > 1) {
    if (depth <= kMaxNetworkSamples && count >= kLanes) {
      return median_by_network<kMaxNetworkSamples>(samples, depth, out, count);
    }
  }
  median_by_counting(samples, depth, out, count);
}

void tally(const uint8_t* const* samples, int depth, const uint8_t* floor, uint8_t spacing,
           std::uint32_t* const* below, ptrdiff_t count) {
  for (ptrdiff_t x = 0; x < count; x += kBlockWidth) {
    const Stack stack(samples, depth, x, count - x);
    const int width = count - x < kBlockWidth ? count - x : kBlockWidth;
    Block levels = load_block(floor + x, width);
    for (int level = 0; level < kTallyLevels; ++level) {
      for (U8& part : levels.part) part += spacing;
      const Block counts = stack.count_below(levels);
      std::uint32_t* const total = below[level] + x;
      for (int i = 0; i < width; ++i) total[i] += reinterpret_cast<const uint8_t*>(&counts)[i];
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
