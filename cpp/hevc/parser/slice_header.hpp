// The slice segment header (7.3.6).
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "hevc/parser/nal.hpp"
#include "hevc/parser/parameter_sets.hpp"

namespace kinetrace::hevc {

enum class SliceType { b, p, i };

struct LongTermEntry {
  int poc_lsb;
  bool used, has_msb;
  std::int64_t msb_cycles;  // how many wraps of the low bits lie between it and this picture
};

// What a slice's dependent segments inherit from its first.
struct SliceHeader {
  SliceType type;
  bool output;
  int poc_lsb;
  ShortTermSet short_term;
  std::vector<LongTermEntry> long_term;

  // Each list's pictures, as indices into the used references in that list's default order.
  std::array<int, 2> list_sizes;
  std::array<std::array<int, kMaxListSize>, 2> list_entries;
  bool temporal_prediction;
  int collocated_list, collocated_index;

  bool sao_luma, sao_chroma, zero_l1_mvd, swap_contexts, chroma_offsets;
  int merge_candidates, qp;
};

struct Segment {
  std::shared_ptr<const Pps> pps;
  bool first, drops_earlier_output, dependent;
  int x, y;           // of its first CTU, in CTUs
  int rank;           // of that CTU in coding order
  SliceHeader slice;  // unless it is dependent
  Bytes data;         // within the payload
};

Segment read_segment(Bytes payload, const NalHeader& nal, ParameterSets& sets);

}  // namespace kinetrace::hevc
