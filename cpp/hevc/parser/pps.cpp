#include "hevc/parser/pps.hpp"

#include <utility>

#include "hevc/parser/unused_syntax.hpp"

namespace kinetrace::hevc {
namespace {

constexpr const char* kDamaged = "a picture parameter set is damaged";

int read_group_size(BitReader& in, const Sps& sps) {
  return sps.log2_ctu - in.ue(sps.log2_ctu - sps.log2_min_cu);
}

void read_range_extension(BitReader& in, Pps& pps) {
  if (pps.log2_max_transform_skip > 0) pps.log2_max_transform_skip += in.ue(3);
  pps.cross_component = in.flag() && pps.sps->chroma == Chroma::c444;
  if (in.flag()) {
    pps.log2_chroma_qp_group = read_group_size(in, *pps.sps);
    pps.chroma_offset_count = in.ue(5) + 1;
  }
}

}  // namespace

PpsIds read_pps_ids(Bytes payload) {
  BitReader in(payload, kDamaged);
  return {in.ue(kPpsIds - 1), in.ue(kSpsIds - 1)};
}

Pps read_pps(Bytes payload, std::shared_ptr<const Sps> sequence) {
  BitReader in(payload, kDamaged);
  Pps pps{};
  pps.sps = std::move(sequence);
  const Sps& sps = *pps.sps;
  in.skip_codes(2);  // the ids
  pps.dependent_slices = in.flag();
  pps.has_output_flag = in.flag();
  pps.extra_header_bits = in.bits(3);
  pps.sign_hiding = in.flag();
  pps.has_cabac_init = in.flag();
  for (int& size : pps.list_sizes) size = in.ue(kMaxListSize - 1) + 1;
  pps.initial_qp = 26 + in.se(-26 - 6 * (sps.luma_depth - 8), 25);
  in.skip(1);  // constrained intra prediction
  pps.log2_max_transform_skip = in.flag() ? 2 : 0;
  pps.qp_deltas = in.flag();
  if (pps.qp_deltas) pps.log2_qp_group = read_group_size(in, sps);
  in.skip_codes(2);  // chroma QP offsets
  pps.has_chroma_offsets = in.flag();
  pps.weighted_p = in.flag();
  pps.weighted_b = in.flag();
  pps.transquant_bypass = in.flag();
  pps.has_tiles = in.flag();
  pps.wavefronts = in.flag();
  pps.tiles = Tiles(in, sps, pps.has_tiles);
  pps.filter_across_slices = in.flag();
  if (in.flag()) {
    pps.deblocking_override = in.flag();
    pps.deblocking_disabled = in.flag();
    if (!pps.deblocking_disabled) in.skip_codes(2);
  }
  if (in.flag()) skip_scaling_lists(in);
  pps.list_modification = in.flag();
  pps.log2_merge_level = 2 + in.ue(sps.log2_ctu - 2);
  pps.header_extension = in.flag();
  if (sps.extended_profile && in.flag() && in.flag()) {
    in.skip(7);  // the flags of other extensions
    read_range_extension(in, pps);
  }
  return pps;
}

}  // namespace kinetrace::hevc
