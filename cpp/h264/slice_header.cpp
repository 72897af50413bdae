#include "h264/slice_header.hpp"

#include <limits>
#include <string>

#include "core/error.hpp"

namespace kinetrace::h264 {
namespace {

constexpr int kMaxInt = std::numeric_limits<int>::max();
constexpr int kMaxPictureNumber = (1 << 17) - 1;
constexpr int kMaxMarkings = 4 * kMaxFrames + 3;  // each field is made long-term and then dropped

// Only the Baseline and Extended profiles have such tools. In any other, a changed bit asks for it.
void refuse(const char* tool, const Sps& sps, const BitReader& in) {
  in.check(sps.profile == 66 || sps.profile == 88);
  throw InputError(std::string("H.264 with ") + tool + " is not supported");
}

PictureHeader read_picture_header(BitReader& in, NalHeader nal, const Sps& sps, const Pps& pps) {
  PictureHeader picture{.is_idr = nal.type == NalHeader::kIdr, .is_reference = nal.is_reference};
  picture.frame_num = in.bits(sps.frame_num_bits);
  if (!sps.frames_only && in.flag()) picture.fields = 1 << in.flag();
  if (picture.is_idr) picture.idr_id = in.ue(kMaxInt);
  picture.poc_lsb = in.bits(sps.poc_bits);
  if (sps.poc_has_deltas) picture.poc_deltas[0] = in.se(-kMaxInt, kMaxInt);
  if ((sps.poc_type == 0 || sps.poc_has_deltas) && pps.has_bottom_poc && picture.fields == 3) {
    picture.poc_deltas[1] = in.se(-kMaxInt, kMaxInt);
  }
  return picture;
}

void read_lists(BitReader& in, const Pps& pps, int lists, SliceHeader& slice) {
  const bool overrides = in.flag();
  for (int list = 0; list < lists; ++list) {
    slice.list_sizes[list] = overrides ? 1 + in.ue(31) : pps.list_sizes[list];
    in.check(slice.list_sizes[list] <= kMaxFrames << slice.field);
  }
  for (int list = 0; list < lists; ++list) {
    if (!in.flag()) continue;
    for (int kind; (kind = in.ue(ListChange::kEnd)) != ListChange::kEnd;) {
      in.check(std::ssize(slice.changes[list]) < slice.list_sizes[list]);
      slice.changes[list].push_back({ListChange::Kind(kind), in.ue(kMaxPictureNumber)});
    }
  }
}

void skip_weights(BitReader& in, const Slice& slice) {
  const bool has_chroma = slice.chroma_format != 0;
  in.skip_codes(1 + has_chroma);
  for (int left = slice.list_sizes[0] + slice.list_sizes[1]; left > 0; --left) {
    if (in.flag()) in.skip_codes(2);
    if (has_chroma && in.flag()) in.skip_codes(4);
  }
}

std::vector<Marking> read_markings(BitReader& in, bool is_idr) {
  std::vector<Marking> markings;
  if (is_idr) in.skip(1);  // as in FFmpeg, frames that wait are shown whatever this flag says
  if (!in.flag()) return markings;
  if (is_idr) return {{Marking::kCurrentToLong}};
  for (int kind; (kind = in.ue(Marking::kCurrentToLong)) != Marking::kEnd;) {
    in.check(std::ssize(markings) < kMaxMarkings);
    Marking& marking = markings.emplace_back(Marking{Marking::Kind(kind)});
    if (kind == Marking::kDropShort || kind == Marking::kShortToLong) {
      marking.short_term = 1 + in.ue(kMaxPictureNumber);
    }
    if (kind != Marking::kDropShort && kind != Marking::kReset) {
      marking.long_term = in.ue(2 * kMaxFrames - 1);
    }
  }
  return markings;
}

}  // namespace

SliceHeader read_slice_header(Bytes payload, NalHeader nal, const ParameterSets& sets) {
  BitReader in(payload, "a slice's header is damaged");
  SliceHeader slice;
  slice.first_macroblock = in.ue(kMaxInt);
  slice.type = Slice::Type(in.ue(9) % 5);
  const Pps& pps = sets.pps(in.ue(ParameterSets::kPpsIds - 1));
  slice.sps = sets.sps(pps.sps_id);
  const Sps& sps = *slice.sps;
  if (nal.type == NalHeader::kPartitionA) refuse("data partitioning", sps, in);
  if (slice.type == Slice::kSi) refuse("SI slices", sps, in);
  if (pps.slice_groups) refuse("slice groups", sps, in);
  slice.chroma_format = sps.chroma_format;
  slice.luma_depth = sps.luma_depth;
  slice.chroma_depth = sps.chroma_depth;
  slice.direct_8x8_inference = sps.direct_8x8_inference;
  slice.cabac = pps.cabac;
  slice.transform_8x8 = pps.transform_8x8 && !sps.lacks_8x8;
  slice.default_references = pps.list_sizes[0];

  if (sps.separate_planes) slice.colour_plane = in.index(3);
  slice.picture = read_picture_header(in, nal, sps, pps);
  slice.field = slice.picture.fields != 3;
  slice.bottom = slice.picture.fields == 2;
  slice.mbaff = sps.mbaff && !slice.field;
  in.check(slice.first_macroblock < sps.columns * sps.rows >> (slice.field || slice.mbaff));
  slice.redundant = pps.has_redundant_count && in.ue(127) > 0;

  const int lists =
      slice.type == Slice::kB ? 2 : slice.type == Slice::kP || slice.type == Slice::kSp;
  in.check(!slice.picture.is_idr || lists == 0);
  slice.spatial_direct = lists == 2 && in.flag();
  if (lists > 0) read_lists(in, pps, lists, slice);
  if (lists == 2 ? pps.weights_b : lists == 1 && pps.weights_p) skip_weights(in, slice);
  if (nal.is_reference) slice.markings = read_markings(in, slice.picture.is_idr);
  if (pps.cabac && lists > 0) slice.cabac_init = in.ue(2);
  slice.qp = pps.qp + in.se(-6 * (sps.luma_depth - 8) - pps.qp, 51 - pps.qp);
  if (slice.type == Slice::kSp) in.skip(1), in.skip_codes(1);
  if (pps.has_deblocking && in.ue(2) != 1) in.skip_codes(2);
  slice.data_position = in.position();
  return slice;
}

}  // namespace kinetrace::h264
