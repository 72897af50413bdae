#include "hevc/parser/inter_unit.hpp"

#include <cstdlib>

#include "hevc/parser/motion_prediction.hpp"

namespace kinetrace::hevc {
namespace {

// Where a unit is cut, in quarters of its side from the left and from the top. 4 is no cut.
struct Cuts {
  int x = 4, y = 4;
};

Cuts read_cuts(SliceState& s) {
  auto& contexts = s.contexts.part_mode;
  if (s.cabac.bin(contexts[0])) return {};
  const bool stacked = s.cabac.bin(contexts[1]);
  int cut = 2;
  if (s.unit.log2_size == s.sps.log2_min_cu) {
    if (!stacked && s.unit.log2_size > 3 && !s.cabac.bin(contexts[2])) return {2, 2};
  } else if (s.sps.asymmetric_parts && !s.cabac.bin(contexts[3])) {
    cut = s.cabac.bypass() ? 3 : 1;
  }
  return stacked ? Cuts{4, cut} : Cuts{cut, 4};
}

Rectangle whole_unit(const SliceState& s) {
  return {s.unit.x, s.unit.y, 1 << s.unit.log2_size, 1 << s.unit.log2_size};
}

int read_merge_index(SliceState& s) {
  const int max = s.header.merge_candidates - 1;
  return max > 0 && s.cabac.bin(s.contexts.merge_index) ? 1 + s.cabac.unary(max - 1) : 0;
}

// A bit for each list that is used.
unsigned read_direction(SliceState& s, const Rectangle& block) {
  if (s.header.type != SliceType::b) return 1;
  if (block.width + block.height > 12 && s.cabac.bin(s.contexts.direction[s.unit.depth])) return 3;
  return 1 + s.cabac.bin(s.contexts.direction[4]);
}

int read_reference_index(SliceState& s, int list) {
  const int max = s.header.list_sizes[list] - 1;
  int index = 0;
  while (index < max && (index < 2 ? s.cabac.bin(s.contexts.reference[index]) : s.cabac.bypass())) {
    ++index;
  }
  return index;
}

std::array<int, 2> read_difference(SliceState& s) {
  s.tally.other_bits += s.lap();
  std::array<int, 2> difference;
  for (int& value : difference) value = s.cabac.bin(s.contexts.mvd_over_0);
  for (int& value : difference) {
    if (value) value += s.cabac.bin(s.contexts.mvd_over_1);
  }
  for (int& value : difference) {
    if (value == 2) value += s.cabac.golomb(1);
    if (value && s.cabac.bypass()) value = -value;
    require(-32768 <= value && value <= 32767, Cabac::kDamaged);
  }
  s.tally.mvd_bits += s.lap();
  return difference;
}

void read_explicit_motion(SliceState& s, const Rectangle& block, Part& part) {
  const unsigned lists = read_direction(s, block);
  for (int list = 0; list < 2; ++list) {
    if (!(lists >> list & 1)) continue;
    const int index = read_reference_index(s, list);
    const bool coded = !(list == 1 && lists == 3 && s.header.zero_l1_mvd);
    const auto [dx, dy] = coded ? read_difference(s) : std::array{0, 0};
    const Vector base = predict_vector(s, block, list, index, s.cabac.bin(s.contexts.predictor));
    part.motion.index[list] = static_cast<std::int8_t>(index);
    part.motion.vector[list] = {static_cast<std::int16_t>(base.x + dx),
                                static_cast<std::int16_t>(base.y + dy)};
    part.abs_mvd += std::abs(dx) + std::abs(dy);
  }
}

void add_part(SliceState& s, const Rectangle& block, Part& part) {
  part.x = static_cast<std::uint16_t>(block.x);
  part.y = static_cast<std::uint16_t>(block.y);
  part.width = static_cast<std::uint8_t>(block.width);
  part.height = static_cast<std::uint8_t>(block.height);
  part.depth = static_cast<std::uint8_t>(s.unit.depth);
  for (int list = 0; list < 2; ++list) {
    if (!part.motion.uses(list)) continue;
    const Reference& reference = s.references[list][part.motion.index[list]];
    part.distance[list] = reference.distance;
    part.long_term |= reference.long_term << list;
  }
  s.frontier.add(part);
  ++s.tally.parts;
}

// Chooses the merge candidates of a unit's parts. It is made before the first part is added.
class Merger {
 public:
  Merger(SliceState& s, Cuts cuts)
      : s_(s), cuts_(cuts), shared_(s.pps.log2_merge_level > 2 && s.unit.log2_size == 3) {
    if (!shared_) return;
    // The neighbours must outlive the adding of the first part.
    auto& parts = s.picture.parts;
    if (parts.size() == parts.capacity()) parts.reserve(2 * parts.size());
    of_unit_ = merge_neighbours(s, whole_unit(s));
  }

  Motion read(const Rectangle& block) const {
    const int choice = read_merge_index(s_);
    Motion motion = shared_ ? merge_candidate(s_, whole_unit(s_), of_unit_, choice)
                            : merge_candidate(s_, block, of_part(block), choice);
    if (block.width + block.height == 12 && motion.uses(0)) {
      motion.index[1] = -1;
      motion.vector[1] = {};
    }
    return motion;
  }

 private:
  // The second of two parts does not merge with the first.
  MergeNeighbours of_part(const Rectangle& block) const {
    MergeNeighbours neighbours = merge_neighbours(s_, block);
    if (cuts_.y == 4 && block.x > s_.unit.x) neighbours.left = nullptr;
    if (cuts_.x == 4 && block.y > s_.unit.y) neighbours.above = nullptr;
    return neighbours;
  }

  SliceState& s_;
  Cuts cuts_;
  bool shared_;  // all parts take the candidates of the whole unit
  MergeNeighbours of_unit_{};
};

}  // namespace

void read_skipped_unit(SliceState& s) {
  const Rectangle block = whole_unit(s);
  Part part;
  part.skip = true;
  part.motion = merge_candidate(s, block, merge_neighbours(s, block), read_merge_index(s));
  add_part(s, block, part);
}

bool read_inter_unit(SliceState& s) {
  const Cuts cuts = read_cuts(s);
  s.unit.whole = cuts.x == 4 && cuts.y == 4;
  const Merger merger(s, cuts);
  const int quarter = 1 << (s.unit.log2_size - 2);
  bool merged = false;
  for (int top = 0, bottom = cuts.y; top < 4; top = std::exchange(bottom, 4)) {
    for (int left = 0, right = cuts.x; left < 4; left = std::exchange(right, 4)) {
      const Rectangle block{s.unit.x + left * quarter, s.unit.y + top * quarter,
                            (right - left) * quarter, (bottom - top) * quarter};
      Part part;
      merged = s.cabac.bin(s.contexts.merge);
      if (merged) {
        part.motion = merger.read(block);
      } else {
        read_explicit_motion(s, block, part);
      }
      add_part(s, block, part);
    }
  }
  return (s.unit.whole && merged) || s.cabac.bin(s.contexts.has_residual);
}

}  // namespace kinetrace::hevc
