// What the arithmetic decoder learns as it goes (9.3.2.2).
#pragma once

#include <array>

#include "hevc/parser/slice_header.hpp"
#include "syntax/cabac.hpp"

namespace kinetrace::hevc {

struct Contexts {
  Contexts() = default;
  explicit Contexts(const SliceHeader& slice);

  template <int N>
  using Set = std::array<Context, N>;

  Context sao_merge, sao_type;
  Set<3> split_cu, skip;
  Context transquant_bypass, intra;
  Set<4> part_mode;
  Context probable_mode, chroma_mode;
  Context merge, merge_index, predictor, mvd_over_0, mvd_over_1;
  Set<5> direction;
  Set<2> reference;

  Context has_residual;
  Set<3> split_transform;
  Set<2> luma_coded;
  Set<5> chroma_coded;
  Set<2> qp_delta;
  Context chroma_offset, chroma_offset_index;
  Set<8> cross_scale;
  Set<2> cross_sign;

  Set<2> transform_skip, rdpcm, rdpcm_direction;
  Set<18> last_x, last_y;
  Set<4> group_coded;
  Set<44> significant;
  Set<24> over_1;
  Set<6> over_2;
  std::array<int, 4> rice_statistics{};
};

}  // namespace kinetrace::hevc
