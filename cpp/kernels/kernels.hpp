// The table of inner loops for the CPU target in use.
//
// A kernel's source is compiled once per target. It must call no inline function or template that
// code outside its target's namespace also uses (std::min, Plane::row): the linker keeps one copy
// of those, and it could be the AVX2 one.
#pragma once

#include <cstddef>
#include <cstdint>

namespace kinetrace::kernels {

struct Table {
  // BT.601 luma of `count` packed RGB pixels.
  void (*rgb_to_grey)(const std::uint8_t* rgb, std::uint8_t* grey, std::ptrdiff_t count);
  // Limited-range luma (16 to 235) to full range, rounded to nearest.
  void (*expand_range)(const std::uint8_t* limited, std::uint8_t* full, std::ptrdiff_t count);
};

const Table& active();

}  // namespace kinetrace::kernels
