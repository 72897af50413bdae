// The median of frames, per pixel.
#pragma once

#include <cstdint>
#include <span>

#include "core/parallel.hpp"
#include "core/view.hpp"

namespace kinetrace::motion {

// 1 to kernels::kMaxSamples frames.
using Samples = std::span<const Plane<const std::uint8_t>>;

// For an even count, the lower middle value.
void median(const Run& run, Samples samples, Plane<std::uint8_t> out);

// For medians of more frames than that, a batch at a time. `below` has kernels::kTallyLevels
// planes, and plane k gains the number of samples under floor + (k + 1) * spacing.
void tally(const Run& run, Samples samples, Plane<const std::uint8_t> floor, std::uint8_t spacing,
           Video<std::uint32_t> below);

}  // namespace kinetrace::motion
