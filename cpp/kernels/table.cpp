#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

extern const Table table = {
    .rgb_to_grey = rgb_to_grey,
    .pack_rgb = pack_rgb,
    .reverse = reverse,
    .deep_to_grey = deep_to_grey,
    .expand_range = expand_range,
    .median = median,
    .tally = tally,
    .foreground = foreground,
    .growth_patterns = growth_patterns,
    .growth = growth,
    .count_changed = count_changed,
    .halve_row = halve_row,
    .match_blocks = match_blocks,
    .smooth_flow = smooth_flow,
    .sum_edges = sum_edges,
    .multiply = multiply,
};

}  // namespace kinetrace::kernels::KINETRACE_TARGET
