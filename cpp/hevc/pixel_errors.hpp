#pragma once

#include <cstdint>

#include "core/view.hpp"
#include "syntax/record.hpp"

namespace kinetrace::hevc {

using namespace syntax;

// Sets the errors of each CTU of `record`. All three planes have the frame's size.
void measure_errors(Plane<const std::uint8_t> source, Plane<const std::uint8_t> prediction,
                    Plane<const std::uint8_t> decoded, FrameRecord& record);

}  // namespace kinetrace::hevc
