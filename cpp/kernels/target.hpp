// One CPU target's kernels, as described in kernels.hpp. For the per-target sources only.
#pragma once

#include <type_traits>

#include "kernels/kernels.hpp"

#define KINETRACE_KERNEL(name) std::remove_pointer_t<decltype(Table::name)> name

namespace kinetrace::kernels::KINETRACE_TARGET {

KINETRACE_KERNEL(rgb_to_grey);
KINETRACE_KERNEL(pack_rgb);
KINETRACE_KERNEL(reverse);
KINETRACE_KERNEL(deep_to_grey);
KINETRACE_KERNEL(expand_range);
KINETRACE_KERNEL(median);
KINETRACE_KERNEL(tally);
KINETRACE_KERNEL(foreground);
KINETRACE_KERNEL(growth_patterns);
KINETRACE_KERNEL(growth);
KINETRACE_KERNEL(count_changed);
KINETRACE_KERNEL(halve_row);
KINETRACE_KERNEL(match_blocks);
KINETRACE_KERNEL(smooth_flow);
KINETRACE_KERNEL(sum_edges);
KINETRACE_KERNEL(multiply);

}  // namespace kinetrace::kernels::KINETRACE_TARGET
