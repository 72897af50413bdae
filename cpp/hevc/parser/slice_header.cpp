#include "hevc/parser/slice_header.hpp"

#include <algorithm>

#include "hevc/parser/unused_syntax.hpp"

namespace kinetrace::hevc {
namespace {

void read_long_term(BitReader& in, const Sps& sps, SliceHeader& slice) {
  const int known = static_cast<int>(sps.long_term.size());
  const int room = kMaxReferences - slice.short_term.count;
  const int from_sps = known > 0 ? in.ue(std::min(known, room)) : 0;
  const int count = from_sps + in.ue(room - from_sps);
  std::int64_t cycles = 0;
  for (int i = 0; i < count; ++i) {
    const auto [poc_lsb, used] = i < from_sps ? sps.long_term[in.index(known)]
                                              : Sps::LongTerm{in.bits(sps.poc_bits), in.flag()};
    if (i == from_sps) cycles = 0;
    const bool has_msb = in.flag();
    if (has_msb) cycles += in.ue(1 << (32 - sps.poc_bits));
    slice.long_term.push_back({poc_lsb, used, has_msb, cycles});
  }
}

void read_references(BitReader& in, const Sps& sps, SliceHeader& slice) {
  const auto& sets = sps.short_term_sets;
  slice.short_term = in.flag() ? sets[in.index(static_cast<int>(sets.size()))]
                               : read_short_term_set(in, sets, true);
  if (sps.has_long_term) read_long_term(in, sps, slice);
}

void read_lists(BitReader& in, const Pps& pps, SliceHeader& slice) {
  const auto is_used = [](const auto& entry) { return entry.used; };
  const int used = static_cast<int>(std::ranges::count_if(slice.short_term.entries(), is_used) +
                                    std::ranges::count_if(slice.long_term, is_used));
  in.check(used > 0);
  const int lists = slice.type == SliceType::b ? 2 : 1;
  const bool own_sizes = in.flag();
  for (int list = 0; list < lists; ++list) {
    slice.list_sizes[list] = own_sizes ? in.ue(kMaxListSize - 1) + 1 : pps.list_sizes[list];
  }
  for (int list = 0; list < lists; ++list) {
    const bool modified = pps.list_modification && used > 1 && in.flag();
    for (int i = 0; i < slice.list_sizes[list]; ++i) {
      slice.list_entries[list][i] = modified ? in.index(used) : i % used;
    }
  }
}

void read_prediction(BitReader& in, const Pps& pps, SliceHeader& slice) {
  const bool two_lists = slice.type == SliceType::b;
  read_lists(in, pps, slice);
  slice.zero_l1_mvd = two_lists && in.flag();
  slice.swap_contexts = pps.has_cabac_init && in.flag();
  if (slice.temporal_prediction) {
    slice.collocated_list = two_lists && !in.flag();
    const int size = slice.list_sizes[slice.collocated_list];
    if (size > 1) slice.collocated_index = in.ue(size - 1);
  }
  if (two_lists ? pps.weighted_b : pps.weighted_p) {
    skip_weights(in, slice.list_sizes, pps.sps->chroma != Chroma::none);
  }
  slice.merge_candidates = 5 - in.ue(4);
}

void skip_filters(BitReader& in, const Pps& pps, const SliceHeader& slice) {
  bool deblocking = !pps.deblocking_disabled;
  if (pps.deblocking_override && in.flag()) {
    deblocking = !in.flag();
    if (deblocking) in.skip_codes(2);
  }
  if (pps.filter_across_slices && (slice.sao_luma || slice.sao_chroma || deblocking)) in.skip(1);
}

SliceHeader read_slice(BitReader& in, const NalHeader& nal, const Pps& pps) {
  const Sps& sps = *pps.sps;
  SliceHeader slice{};
  in.skip(pps.extra_header_bits);
  slice.type = static_cast<SliceType>(in.ue(2));
  in.check(slice.type == SliceType::i || !nal.is_random_access());
  slice.output = !pps.has_output_flag || in.flag();
  if (!nal.is_idr()) {
    slice.poc_lsb = in.bits(sps.poc_bits);
    read_references(in, sps, slice);
    slice.temporal_prediction = sps.temporal_prediction && in.flag();
  }
  slice.sao_luma = sps.sao && in.flag();
  slice.sao_chroma = sps.sao && sps.chroma != Chroma::none && in.flag();
  if (slice.type != SliceType::i) read_prediction(in, pps, slice);
  const int min_qp = -6 * (sps.luma_depth - 8);
  slice.qp = pps.initial_qp + in.se(min_qp - pps.initial_qp, 51 - pps.initial_qp);
  if (pps.has_chroma_offsets) in.skip_codes(2);
  slice.chroma_offsets = pps.chroma_offset_count > 0 && in.flag();
  skip_filters(in, pps, slice);
  return slice;
}

}  // namespace

Segment read_segment(Bytes payload, const NalHeader& nal, ParameterSets& sets) {
  BitReader in(payload, "a slice header is damaged");
  Segment segment{};
  segment.first = in.flag();
  segment.drops_earlier_output = nal.is_random_access() && in.flag();
  segment.pps = sets.activate(in.ue(kPpsIds - 1));
  const Pps& pps = *segment.pps;
  const Sps& sps = *pps.sps;
  if (!segment.first) {
    segment.dependent = pps.dependent_slices && in.flag();
    const int address = in.index(sps.ctus());
    segment.x = address % sps.ctu_columns;
    segment.y = address / sps.ctu_columns;
    segment.rank = pps.tiles.rank(segment.x, segment.y);
  }
  if (!segment.dependent) segment.slice = read_slice(in, nal, pps);
  if (pps.has_tiles || pps.wavefronts) {
    // Entry points are for parsing in parallel. In order, each starts where the last one ends.
    const int entry_points = in.ue(sps.ctus() - 1);
    if (entry_points > 0) in.skip(entry_points * (in.ue(31) + 1));
  }
  if (pps.header_extension) in.skip(8 * in.ue(256));
  segment.data = in.align();
  return segment;
}

}  // namespace kinetrace::hevc
