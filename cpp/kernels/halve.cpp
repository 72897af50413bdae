#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

void halve_row(const std::uint8_t* __restrict from, std::ptrdiff_t stride,
               std::uint16_t* __restrict sums, std::uint8_t* __restrict to, int count) {
  for (int x = 0; x < 2 * count + 2; ++x) {
    const std::uint8_t* p = from + x - 1;
    sums[x] = p[-stride] + 3 * (p[0] + p[stride]) + p[2 * stride];
  }
  for (int x = 0; x < count; ++x) {
    const std::uint16_t* p = sums + 2 * x;
    to[x] = std::uint16_t(p[0] + 3 * (p[1] + p[2]) + p[3] + 32) >> 6;
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
