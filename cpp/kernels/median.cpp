// Selection by counting: the median is the highest level that has at most (n - 1) / 2 samples below
// it. Counting is a compare and a subtract on whole vectors, with no branch on the data.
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
      for (int n = 0; n < depth; ++n) {
        for (int i = 0; i < kBlockWidth; i += kCacheLine) prefetch(samples[n] + x, kAhead + i);
        set(n, samples[n] + x);
      }
    } else {
      for (int n = 0; n < depth; ++n) {
        const Block padded = load_block(samples[n] + x, available);
        set(n, reinterpret_cast<const uint8_t*>(&padded));
      }
    }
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

  void set(int n, const uint8_t* pixels) {
    for (int v = 0; v < kVectors; ++v) values_[n][v] = as_signed(load<U8>(pixels + v * kLanes));
  }

  int depth_;
  I8 values_[kMaxSamples][kVectors];
};

}  // namespace

void median(const uint8_t* const* samples, int depth, uint8_t* out, ptrdiff_t count) {
  const uint8_t rank = (depth - 1) / 2;
  for (ptrdiff_t x = 0; x < count; x += kBlockWidth) {
    const Stack stack(samples, depth, x, count - x);
    Block found{};
    for (uint8_t bit = 128; bit != 0; bit >>= 1) {
      Block trial;
      for (int v = 0; v < kVectors; ++v) trial.part[v] = found.part[v] | bit;
      const Block below = stack.count_below(trial);
      for (int v = 0; v < kVectors; ++v) found.part[v] |= U8(below.part[v] <= rank) & bit;
    }
    __builtin_memcpy(out + x, &found, count - x < kBlockWidth ? count - x : kBlockWidth);
  }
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
