#include "hevc/parser/sps.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

#include "hevc/parser/unused_syntax.hpp"
#include "syntax/limits.hpp"

namespace kinetrace::hevc {
namespace {

// Values of general_profile_idc.
constexpr int kMain = 1, kMainStillPicture = 3, kScreenContent = 9;

Rectangle read_window(BitReader& in, const Sps& sps) {
  if (!in.flag()) return {0, 0, sps.width, sps.height};
  const int across = sps.chroma == Chroma::c420 || sps.chroma == Chroma::c422 ? 2 : 1;
  const int down = sps.chroma == Chroma::c420 ? 2 : 1;
  const int left = across * in.ue(kMaxSide), right = across * in.ue(kMaxSide);
  const int top = down * in.ue(kMaxSide), bottom = down * in.ue(kMaxSide);
  in.check(left + right < sps.width && top + bottom < sps.height);
  return {left, top, sps.width - left - right, sps.height - top - bottom};
}

// The highest sub-layer's values come last, and are the ones that count.
void read_buffering(BitReader& in, int sub_layers, Sps& sps) {
  for (int count = in.flag() ? sub_layers : 1; count > 0; --count) {
    const int size = in.ue(kMaxReferences - 1) + 1;
    sps.max_reordered = in.ue(kMaxReferences - 1);
    sps.buffer_size = std::max(size, sps.max_reordered + 1);
    in.skip_codes(1);  // latency
  }
}

void read_block_sizes(BitReader& in, Sps& sps) {
  sps.log2_min_cu = 3 + in.ue(3);
  sps.log2_ctu = sps.log2_min_cu + in.ue(6 - sps.log2_min_cu);
  in.check(sps.log2_ctu >= 4 && (sps.width | sps.height) % (1 << sps.log2_min_cu) == 0);
  sps.ctu_columns = ((sps.width - 1) >> sps.log2_ctu) + 1;
  sps.ctu_rows = ((sps.height - 1) >> sps.log2_ctu) + 1;
  sps.log2_min_tu = 2 + in.ue(sps.log2_min_cu - 3);
  sps.log2_max_tu = sps.log2_min_tu + in.ue(std::min(sps.log2_ctu, 5) - sps.log2_min_tu);
  sps.max_inter_tu_depth = in.ue(sps.log2_ctu - sps.log2_min_tu);
  sps.max_intra_tu_depth = in.ue(sps.log2_ctu - sps.log2_min_tu);
}

void read_pcm(BitReader& in, Sps& sps) {
  sps.pcm_luma_depth = in.bits(4) + 1;
  sps.pcm_chroma_depth = in.bits(4) + 1;
  in.check(sps.pcm_luma_depth <= sps.luma_depth && sps.pcm_chroma_depth <= sps.chroma_depth);
  sps.log2_min_pcm = 3 + in.ue(2);
  sps.log2_max_pcm = sps.log2_min_pcm + in.ue(5 - sps.log2_min_pcm);
  in.skip(1);  // loop filter
}

void read_references(BitReader& in, Sps& sps) {
  for (int count = in.ue(64); count > 0; --count) {
    sps.short_term_sets.push_back(read_short_term_set(in, sps.short_term_sets, false));
  }
  sps.has_long_term = in.flag();
  for (int count = sps.has_long_term ? in.ue(32) : 0; count > 0; --count) {
    sps.long_term.push_back({in.bits(sps.poc_bits), in.flag()});
  }
}

void read_extensions(BitReader& in, int profile, Sps& sps) {
  const bool range = in.flag();
  in.skip(2);  // multilayer and 3D, which leave the base layer alone
  if (in.flag() && profile >= kScreenContent) sps.unsupported = "screen content coding";
  in.skip(4);
  if (!range) return;
  in.skip(1);  // rotation
  sps.transform_skip_context = in.flag();
  sps.implicit_rdpcm = in.flag();
  sps.explicit_rdpcm = in.flag();
  sps.extended_precision = in.flag();
  in.skip(2);  // intra smoothing and the precision of weights
  sps.persistent_rice = in.flag();
  sps.bypass_alignment = in.flag();
}

}  // namespace

Sps read_sps(Bytes payload) {
  BitReader in(payload, "a sequence parameter set is damaged");
  Sps sps{};
  in.skip(4);  // the video parameter set, of which the base layer needs nothing
  const int sub_layers = in.index(7) + 1;
  in.skip(4);
  const int profile = in.bits(5);
  in.skip(88);  // compatibility, constraints and level
  skip_sub_layer_profiles(in, sub_layers);
  sps.id = in.ue(kSpsIds - 1);
  sps.chroma = static_cast<Chroma>(in.ue(3));
  sps.extended_profile =
      profile < kMain || profile > kMainStillPicture || sps.chroma != Chroma::c420;
  if (sps.chroma == Chroma::c444 && in.flag()) sps.unsupported = "separately coded colour planes";
  sps.width = in.ue(std::numeric_limits<std::uint16_t>::max());
  sps.height = in.ue(std::numeric_limits<std::uint16_t>::max());
  in.check(sps.width > 0 && sps.height > 0);
  sps.window = read_window(in, sps);
  if (!size_is_allowed(sps.window.height, sps.window.width)) {
    sps.unsupported = "frames of over 16384 pixels a side or 8192x4352 in area";
  } else {
    in.check(std::int64_t{sps.width} * sps.height <= 2 * kMaxPixels);
  }
  sps.luma_depth = 8 + in.ue(8);
  sps.chroma_depth = 8 + in.ue(8);
  sps.poc_bits = 4 + in.ue(12);
  read_buffering(in, sub_layers, sps);
  read_block_sizes(in, sps);
  if (in.flag() && in.flag()) skip_scaling_lists(in);
  sps.asymmetric_parts = in.flag();
  sps.sao = in.flag();
  sps.pcm = in.flag();
  if (sps.pcm) read_pcm(in, sps);
  read_references(in, sps);
  sps.temporal_prediction = in.flag();
  // The first profiles need nothing from here on, and early encoders wrote it in a draft's form.
  if (!sps.extended_profile) return sps;
  in.skip(1);  // strong intra smoothing
  if (in.flag()) skip_usability(in, sub_layers);
  if (in.flag()) read_extensions(in, profile, sps);
  return sps;
}

}  // namespace kinetrace::hevc
