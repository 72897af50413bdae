// The picture parameter set (7.3.2.3), as far as parsing needs it.
#pragma once

#include <array>
#include <memory>

#include "hevc/parser/sps.hpp"
#include "hevc/parser/tiles.hpp"

namespace kinetrace::hevc {

inline constexpr int kPpsIds = 64;
inline constexpr int kMaxListSize = 15;

struct Pps {
  std::shared_ptr<const Sps> sps;

  // What slice headers hold.
  bool dependent_slices, has_output_flag, has_cabac_init, has_chroma_offsets;
  bool weighted_p, weighted_b, list_modification, header_extension;
  bool filter_across_slices, deblocking_override, deblocking_disabled;
  int extra_header_bits, initial_qp;
  std::array<int, 2> list_sizes;

  // What slice data holds.
  bool sign_hiding, qp_deltas, transquant_bypass, cross_component;
  int log2_qp_group, log2_chroma_qp_group, chroma_offset_count;
  int log2_max_transform_skip;  // 0 if transforms are never skipped
  int log2_merge_level;
  bool has_tiles, wavefronts;
  Tiles tiles;
};

struct PpsIds {
  int pps, sps;
};

PpsIds read_pps_ids(Bytes payload);
Pps read_pps(Bytes payload, std::shared_ptr<const Sps> sps);

}  // namespace kinetrace::hevc
