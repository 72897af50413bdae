#include "hevc/parser/coding_tree.hpp"

#include <algorithm>

#include "hevc/parser/inter_unit.hpp"
#include "hevc/parser/intra_unit.hpp"
#include "hevc/parser/transform_tree.hpp"

namespace kinetrace::hevc {
namespace {

void skip_sample_offsets(SliceState& s, int x, int y) {
  if (s.frontier.left_of(x, y).exists() && s.cabac.bin(s.contexts.sao_merge)) return;
  if (s.frontier.above(x, y).exists() && s.cabac.bin(s.contexts.sao_merge)) return;
  bool used = false, edges = false;
  for (int plane = s.header.sao_luma ? 0 : 1; plane < (s.header.sao_chroma ? 3 : 1); ++plane) {
    const bool own_type = plane < 2;  // Cr takes Cb's
    if (own_type) {
      used = s.cabac.bin(s.contexts.sao_type);
      edges = used && s.cabac.bypass();
    }
    if (!used) continue;
    const int depth = plane == 0 ? s.sps.luma_depth : s.sps.chroma_depth;
    int signs = 0;
    for (int i = 0; i < 4; ++i) signs += s.cabac.unary((1 << (std::min(depth, 10) - 5)) - 1) > 0;
    s.cabac.bypass(edges ? 2 * own_type : signs + 5);  // the edges' direction, or the band
  }
}

void read_unit(SliceState& s, int x, int y, int log2_size) {
  UnitState& unit = s.unit;
  unit.x = x;
  unit.y = y;
  unit.log2_size = log2_size;
  unit.depth = s.sps.log2_ctu - log2_size;
  unit.transquant_bypass = s.pps.transquant_bypass && s.cabac.bin(s.contexts.transquant_bypass);
  const bool predicted = s.header.type != SliceType::i;
  const int skipped_neighbours = s.frontier.left_of(x, y).skip + s.frontier.above(x, y).skip;
  if (predicted && s.cabac.bin(s.contexts.skip[skipped_neighbours])) {
    read_skipped_unit(s);
  } else {
    unit.intra = !predicted || s.cabac.bin(s.contexts.intra);
    if (unit.intra ? read_intra_unit(s) : read_inter_unit(s)) skip_transform_tree(s);
  }
  s.tally.log2_size = static_cast<std::uint8_t>(log2_size);
  s.tally.other_bits += s.lap();
  s.picture.units.push_back(std::exchange(s.tally, {}));
}

void read_quadtree(SliceState& s, int x, int y, int log2_size) {
  const int size = 1 << log2_size;
  bool split = log2_size > s.sps.log2_min_cu;
  if (split && x + size <= s.sps.width && y + size <= s.sps.height) {
    const int depth = s.sps.log2_ctu - log2_size;
    const int deeper =
        (s.frontier.left_of(x, y).depth > depth) + (s.frontier.above(x, y).depth > depth);
    split = s.cabac.bin(s.contexts.split_cu[deeper]);
    s.tally.split_bits += s.lap();
  }
  s.qp_delta_due |= s.pps.qp_deltas && log2_size >= s.pps.log2_qp_group;
  s.chroma_offset_due |= s.header.chroma_offsets && log2_size >= s.pps.log2_chroma_qp_group;
  if (!split) return read_unit(s, x, y, log2_size);
  for (int i = 0; i < 4; ++i) {
    const int left = x + i % 2 * size / 2, top = y + i / 2 * size / 2;
    if (left < s.sps.width && top < s.sps.height) read_quadtree(s, left, top, log2_size - 1);
  }
}

}  // namespace

void read_coding_tree(SliceState& s, int x, int y) {
  if (s.header.sao_luma || s.header.sao_chroma) {
    skip_sample_offsets(s, x, y);
    s.tally.other_bits += s.lap();
  }
  read_quadtree(s, x, y, s.sps.log2_ctu);
}

}  // namespace kinetrace::hevc
