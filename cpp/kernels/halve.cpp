#include "kernels/block.hpp"
#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

void halve_row(const std::uint8_t* from, std::ptrdiff_t stride, std::uint8_t* to, int count) {
  using Narrow = std::uint8_t __attribute__((vector_size(kBytes / 2)));
  constexpr int kCount = kBytes / 2;
  // The sums down the even columns and down the odd ones.
  struct Columns {
    Words even, odd;
  };
  const auto columns = [&](int x) -> Columns {
    const auto down = [&](int shift) {
      const auto at = [&](int y) { return load<Words>(from + y * stride + 2 * x) >> shift; };
      return at(-1) + 3 * (at(0) + at(1)) + at(2);
    };
    // A lane holds even + 256 * odd. Its sums wrap around, to no harm.
    return {down(0) - (down(8) << 8), down(8)};
  };
  Columns before = columns(-kCount), here = columns(0);
  for (int x = 0; x < count; x += kCount) {
    const Columns after = columns(x + kCount);
    const Words left = picked(before.odd, here.odd, [](int i) { return kCount - 1 + i; });
    const Words right = picked(here.even, after.even, [](int i) { return i + 1; });
    const Words sum = left + 3 * (here.even + here.odd) + right + 32;
    store(to + x, __builtin_convertvector(sum >> 6, Narrow));
    before = here, here = after;
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
