// The sequence parameter set (7.3.2.2), as far as parsing needs it.
#pragma once

#include <vector>

#include "hevc/parser/reference_set.hpp"
#include "syntax/placement.hpp"

namespace kinetrace::hevc {

using namespace syntax;

inline constexpr int kSpsIds = 16;

enum class Chroma { none, c420, c422, c444 };

struct Sps {
  struct LongTerm {
    int poc_lsb;
    bool used;
  };

  int ctus() const { return ctu_columns * ctu_rows; }

  int id;
  // The name of a feature that rules the sequence out, or null.
  const char* unsupported;
  bool extended_profile;  // whether parameter sets may have range extensions

  Chroma chroma;
  int width, height;
  Rectangle window;  // what is left after cropping
  int luma_depth, chroma_depth;

  int poc_bits;
  int buffer_size, max_reordered;
  std::vector<ShortTermSet> short_term_sets;
  bool has_long_term;
  std::vector<LongTerm> long_term;

  int log2_min_cu, log2_ctu, ctu_columns, ctu_rows;
  int log2_min_tu, log2_max_tu, max_inter_tu_depth, max_intra_tu_depth;
  bool asymmetric_parts, sao, temporal_prediction;
  bool pcm;
  int pcm_luma_depth, pcm_chroma_depth, log2_min_pcm, log2_max_pcm;

  bool transform_skip_context, implicit_rdpcm, explicit_rdpcm;
  bool extended_precision, persistent_rice, bypass_alignment;
};

Sps read_sps(Bytes payload);

}  // namespace kinetrace::hevc
