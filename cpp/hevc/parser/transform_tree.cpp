#include "hevc/parser/transform_tree.hpp"

#include "hevc/parser/residual.hpp"

namespace kinetrace::hevc {
namespace {

struct Node {
  int log2_size, depth;
  int quarter;  // the intra part that it lies in
  bool last;    // of its parent's four
  // Which chroma blocks are coded: two bits for Cb, then two for Cr. Only 4:2:2 uses the second.
  unsigned chroma;
};

void skip_qp_delta(SliceState& s) {
  int size = 0;
  while (size < 5 && s.cabac.bin(s.contexts.qp_delta[size > 0])) ++size;
  if (size == 5) size += s.cabac.golomb(0);
  require(size <= 26 + 3 * (s.sps.luma_depth - 8), Cabac::kDamaged);
  if (size > 0) s.cabac.bypass();
}

void skip_chroma_offset(SliceState& s) {
  if (!s.cabac.bin(s.contexts.chroma_offset)) return;
  int index = 1;
  while (index < s.pps.chroma_offset_count && s.cabac.bin(s.contexts.chroma_offset_index)) ++index;
}

void skip_cross_component(SliceState& s, int plane) {
  int scale = 0;
  while (scale < 4 && s.cabac.bin(s.contexts.cross_scale[4 * plane + scale])) ++scale;
  if (scale > 0) s.cabac.bin(s.contexts.cross_sign[plane]);
}

void skip_unit(SliceState& s, const Node& node) {
  const UnitState& unit = s.unit;
  const bool implied = !unit.intra && node.depth == 0 && !node.chroma;
  const bool luma = implied || s.cabac.bin(s.contexts.luma_coded[node.depth == 0]);
  if (!luma && !node.chroma) return;
  if (std::exchange(s.qp_delta_due, false)) skip_qp_delta(s);
  if (s.chroma_offset_due && node.chroma && !unit.transquant_bypass) {
    s.chroma_offset_due = false;
    skip_chroma_offset(s);
  }
  if (luma) skip_residual(s, node.log2_size, false, unit.luma_modes[node.quarter]);

  // Four luma blocks of 4x4 share subsampled chroma, which comes after the last.
  const bool full = s.sps.chroma == Chroma::c444;
  if (!full && node.log2_size == 2 && !node.last) return;
  const int log2_size = full ? node.log2_size : std::max(node.log2_size - 1, 2);
  const int quarter = full ? node.quarter : 0;
  const bool cross = s.pps.cross_component && luma && (!unit.intra || unit.chroma_derived[quarter]);
  if (!cross && !node.chroma) return;
  for (int block = 0; block < 4; ++block) {
    if (cross && block % 2 == 0) skip_cross_component(s, block / 2);
    if (node.chroma >> block & 1) skip_residual(s, log2_size, true, unit.chroma_modes[quarter]);
  }
}

bool read_split(SliceState& s, const Node& node) {
  const Sps& sps = s.sps;
  const UnitState& unit = s.unit;
  if (node.log2_size > sps.log2_max_tu) return true;
  if (node.depth == 0 && !unit.whole && (unit.intra || sps.max_inter_tu_depth == 0)) return true;
  const int max_depth = unit.intra ? sps.max_intra_tu_depth + !unit.whole : sps.max_inter_tu_depth;
  return node.log2_size > sps.log2_min_tu && node.depth < max_depth &&
         s.cabac.bin(s.contexts.split_transform[5 - node.log2_size]);
}

// `node.chroma` starts as its parent's.
void skip_tree(SliceState& s, Node node) {
  const bool split = read_split(s, node);
  if (node.log2_size > 2 || s.sps.chroma == Chroma::c444) {
    const bool two = s.sps.chroma == Chroma::c422 && (!split || node.log2_size == 3);
    const unsigned parent = std::exchange(node.chroma, 0);
    Context& context = s.contexts.chroma_coded[node.depth];
    for (const int shift : {0, 2}) {
      if (!(parent >> shift & 1)) continue;
      node.chroma |= s.cabac.bin(context) << shift;
      if (two) node.chroma |= s.cabac.bin(context) << (shift + 1);
    }
  }
  if (!split) return skip_unit(s, node);
  const bool into_parts = node.depth == 0 && s.unit.intra && !s.unit.whole;
  for (int i = 0; i < 4; ++i) {
    skip_tree(s, {node.log2_size - 1, node.depth + 1, into_parts ? i : node.quarter, i == 3,
                  node.chroma});
  }
}

}  // namespace

void skip_transform_tree(SliceState& s) {
  skip_tree(s, {s.unit.log2_size, 0, 0, false, s.sps.chroma == Chroma::none ? 0u : 0b0101u});
}

}  // namespace kinetrace::hevc
