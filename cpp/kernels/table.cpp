#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

extern const Table table = {
    .rgb_to_grey = rgb_to_grey,
    .expand_range = expand_range,
    .median = median,
    .tally = tally,
    .foreground = foreground,
    .foreground_growth = foreground_growth,
    .growth = growth,
};

}  // namespace kinetrace::kernels::KINETRACE_TARGET
