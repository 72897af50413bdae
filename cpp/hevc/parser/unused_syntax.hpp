// Header structures that only the reconstruction or display of pixels needs. We step over them.
#pragma once

#include <span>

#include "syntax/bit_reader.hpp"

namespace kinetrace::hevc {

using namespace syntax;

// The part of profile_tier_level() after the general level (7.3.3).
void skip_sub_layer_profiles(BitReader& in, int sub_layers);
// scaling_list_data() (7.3.4).
void skip_scaling_lists(BitReader& in);
// vui_parameters() (E.2.1).
void skip_usability(BitReader& in, int sub_layers);
// pred_weight_table() (7.3.6.3), for reference lists of these sizes.
void skip_weights(BitReader& in, std::span<const int> list_sizes, bool has_chroma);

}  // namespace kinetrace::hevc
