#include "h264/parameter_sets.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "core/error.hpp"
#include "syntax/limits.hpp"

namespace kinetrace::h264 {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();
constexpr int kMaxCodedSide = 1 << 24;  // in macroblocks; keeps sums in range until it is refused

bool has_format(int profile) {
  return profile >= 100 || profile == 44 || profile == 83 || profile == 86;
}

void skip_scaling_lists(BitReader& in, int count) {
  for (int list = 0; list < count; ++list) {
    if (!in.flag()) continue;
    for (int left = list < 6 ? 16 : 64, scale = 8; left > 0 && scale != 0; --left) {
      scale = (scale + in.se(-128, 127)) & 255;
    }
  }
}

void read_format(BitReader& in, Sps& sps) {
  const int format = in.ue(3);
  sps.separate_planes = format == 3 && in.flag();
  sps.chroma_format = sps.separate_planes ? 0 : format;
  sps.luma_depth = 8 + in.ue(6);
  sps.chroma_depth = 8 + in.ue(6);
  in.skip(1);
  if (in.flag()) skip_scaling_lists(in, format == 3 ? 12 : 8);
}

void read_order(BitReader& in, Sps& sps) {
  sps.poc_type = in.ue(2);
  if (sps.poc_type == 0) sps.poc_bits = 4 + in.ue(12);
  if (sps.poc_type != 1) return;
  sps.poc_has_deltas = !in.flag();
  sps.non_reference_offset = in.se(-kMaxInt, kMaxInt);
  sps.bottom_offset = in.se(-kMaxInt, kMaxInt);
  sps.cycle_offsets = {0};
  for (int left = in.ue(255); left > 0; --left) {
    sps.cycle_offsets.push_back(sps.cycle_offsets.back() + in.se(-kMaxInt, kMaxInt));
  }
}

void read_window(BitReader& in, Sps& sps) {
  sps.window = {0, 0, 16 * sps.columns, 16 * sps.rows};
  if (!in.flag()) return;
  const auto crop = [&](int& start, int& size, int unit) {
    start = unit * in.ue(size / unit);
    size -= start + unit * in.ue(size / unit);
    in.check(size > 0);
  };
  crop(sps.window.x, sps.window.width, sps.chroma_format == 1 || sps.chroma_format == 2 ? 2 : 1);
  crop(sps.window.y, sps.window.height, (sps.chroma_format == 1 ? 2 : 1) << !sps.frames_only);
}

// How many frames the level's buffer holds (Table A-1). Some encoders name too low a level.
int buffer_size(int level, const Sps& sps) {
  constexpr std::pair<int, int> kMacroblocks[] = {{20, 2376},   {21, 4752},   {30, 8100},
                                                  {31, 18000},  {32, 20480},  {42, 34816},
                                                  {50, 110400}, {52, 184320}, {255, 696320}};
  const auto* row = std::ranges::find_if(kMacroblocks, [&](auto it) { return level <= it.first; });
  return std::clamp(row->second / sps.columns / sps.rows, std::max(sps.max_references, 4),
                    kMaxFrames);
}

bool skip_hrd(BitReader& in) {
  if (!in.flag()) return false;
  const int count = 1 + in.ue(31);
  in.skip(8);
  for (int i = 0; i < count; ++i) {
    in.skip_codes(2);
    in.skip(1);
  }
  in.skip(20);
  return true;
}

// max_num_reorder_frames. Cameras write VUI that is cut short, and their streams still play.
std::optional<int> read_reordering(BitReader& in) try {
  if (!in.flag()) return {};
  if (in.flag() && in.bits(8) == 255) in.skip(32);  // aspect ratio
  if (in.flag()) in.skip(1);                        // overscan
  if (in.flag()) {                                  // video signal
    in.skip(4);
    if (in.flag()) in.skip(24);
  }
  if (in.flag()) in.skip_codes(2);  // chroma location
  if (in.flag()) in.skip(65);       // timing
  const bool has_hrd = skip_hrd(in);
  if (skip_hrd(in) || has_hrd) in.skip(1);
  in.skip(1);
  if (!in.flag()) return {};
  in.skip(1);
  in.skip_codes(4);
  const int reordered = in.ue(kMaxFrames);
  in.skip_codes(1);
  return reordered;
} catch (const Damage&) {
  return {};
}

}  // namespace

void ParameterSets::add_sps(Bytes payload) {
  BitReader in(payload, "a sequence parameter set is damaged");
  Sps sps;
  sps.profile = in.bits(8);
  sps.lacks_8x8 = in.bits(8) >> 5 != 0 && !has_format(sps.profile);
  const int level = in.bits(8), id = in.ue(kSpsIds - 1);
  if (has_format(sps.profile)) read_format(in, sps);
  sps.frame_num_bits = 4 + in.ue(12);
  read_order(in, sps);
  sps.max_references = std::max(in.ue(kMaxFrames), 1);
  in.skip(1);  // gaps are filled whether they are allowed or not
  sps.columns = 1 + in.ue(kMaxCodedSide);
  sps.rows = 1 + in.ue(kMaxCodedSide);
  sps.frames_only = in.flag();
  if (!sps.frames_only) sps.rows *= 2;
  sps.mbaff = !sps.frames_only && in.flag();
  sps.direct_8x8_inference = in.flag();
  read_window(in, sps);
  sps.max_reordered = sps.poc_type == 2 ? 0 : read_reordering(in).value_or(buffer_size(level, sps));
  sps_[id] = std::make_shared<const Sps>(std::move(sps));
}

void ParameterSets::add_pps(Bytes payload) {
  BitReader in(payload, "a picture parameter set is damaged");
  const int id = in.ue(kPpsIds - 1);
  Pps pps;
  pps.sps_id = in.ue(kSpsIds - 1);
  pps.cabac = in.flag();
  pps.has_bottom_poc = in.flag();
  pps.slice_groups = in.ue(7) > 0;
  if (!pps.slice_groups) {
    for (int& size : pps.list_sizes) size = 1 + in.ue(31);
    pps.weights_p = in.flag();
    pps.weights_b = in.index(3) == 1;
    pps.qp = 26 + in.se(-62, 25);
    in.skip_codes(2);
    pps.has_deblocking = in.flag();
    in.skip(1);  // constrained intra prediction changes the syntax only of partitioned data
    pps.has_redundant_count = in.flag();
    pps.transform_8x8 = in.more_data() && in.flag();
  }
  pps_[id] = pps;
}

const Pps& ParameterSets::pps(int id) const {
  require(pps_[id].has_value(), "a picture parameter set is missing");
  return *pps_[id];
}

const std::shared_ptr<const Sps>& ParameterSets::sps(int id) const {
  const auto& sps = sps_[id];
  require(sps != nullptr, "a sequence parameter set is missing");
  if (!size_is_allowed(16 * sps->rows, 16 * sps->columns)) {
    throw InputError(
        "H.264 with frames of over 16,384 pixels a side or 8192x4352 in area is not supported");
  }
  return sps;
}

}  // namespace kinetrace::h264
