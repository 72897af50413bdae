#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

void rgb_to_grey(const std::uint8_t* __restrict rgb, std::uint8_t* __restrict grey,
                 std::ptrdiff_t count) {
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    grey[i] = (19595 * rgb[3 * i] + 38470 * rgb[3 * i + 1] + 7471 * rgb[3 * i + 2] + 32768) >> 16;
  }
}

void expand_range(const std::uint8_t* __restrict limited, std::uint8_t* __restrict full,
                  std::ptrdiff_t count) {
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const std::uint8_t floored = limited[i] < 16 ? 16 : limited[i];
    const std::uint8_t level = (floored > 235 ? 235 : floored) - 16;
    // level * 255 / 219 is level + level * 12 / 73, which rounds exactly in 16 bits.
    full[i] = level + static_cast<std::uint16_t>(level * 12 + 36) / std::uint16_t{73};
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
