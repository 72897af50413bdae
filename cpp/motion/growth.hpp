// Foreground masks and Growth patterns, as bytes that are 0 or 1, or as bits if `settings` says so.
//
// `background` and `mask` are the whole state. They are updated in place, so a video may be given
// in pieces of any length.
#pragma once

#include <cstdint>

#include "core/parallel.hpp"
#include "core/view.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::motion {

// out[t] is the foreground of video[t], and as bytes may be the same memory.
void foreground(const Run& run, Video<const std::uint8_t> video, Plane<float> background,
                kernels::Subtraction settings, Video<std::uint8_t> out);

// out[i] is the foreground of video[skip + i * step] that the frame before it lacks; `mask` is the
// foreground of the frame before video[0]. As bytes, out[i] may be the memory of video[i] or an
// earlier frame.
void growth_patterns(const Run& run, Video<const std::uint8_t> video, Plane<float> background,
                     Plane<std::uint8_t> mask, kernels::Subtraction settings, std::ptrdiff_t skip,
                     std::ptrdiff_t step, Video<std::uint8_t> out);

// out[t] is after[t] and not before[t]. Any byte but 0 is true.
void growth(const Run& run, Video<const std::uint8_t> before, Video<const std::uint8_t> after,
            Video<std::uint8_t> out);

}  // namespace kinetrace::motion
