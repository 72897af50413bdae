#include "hevc/parser/motion_prediction.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>

namespace kinetrace::hevc {
namespace {

using MaybeVector = std::optional<Vector>;

// The part's vector in `list`, stretched to reach `target`. The two kinds of reference don't mix.
MaybeVector scaled(const Part& part, int list, const Reference& target) {
  if (part.is_long_term(list) != target.long_term) return {};
  const Vector vector = part.motion.vector[list];
  if (target.long_term || part.distance[list] == target.distance) return vector;
  const int from = std::clamp(part.distance[list], -128, 127);
  const int to = std::clamp(target.distance, -128, 127);
  const int inverse = (16384 + std::abs(from) / 2) / from;
  const int factor = std::clamp((to * inverse + 32) >> 6, -4096, 4095);
  const auto scale = [&](int value) {
    const int product = factor * value;
    return static_cast<std::int16_t>(
        std::clamp((product + 127 + (product < 0)) >> 8, -32768, 32767));
  };
  return Vector{scale(vector.x), scale(vector.y)};
}

MaybeVector collocated_vector(const SliceState& s, int x, int y, int list, int index) {
  const Part& part = s.collocated->part_in_cell(x, y);
  if (!part.is_inter()) return {};
  const int from = !part.motion.uses(0)        ? 1
                   : !part.motion.uses(1)      ? 0
                   : s.only_earlier_references ? list
                                               : 1 - s.header.collocated_list;
  return scaled(part, from, s.references[list][index]);
}

MaybeVector temporal_vector(const SliceState& s, const Rectangle& block, int list, int index) {
  if (!s.collocated) return {};
  const int right = block.x + block.width, bottom = block.y + block.height;
  const bool same_ctu_row = block.y >> s.sps.log2_ctu == bottom >> s.sps.log2_ctu;
  if (same_ctu_row && right < s.sps.width && bottom < s.sps.height) {
    if (const auto vector = collocated_vector(s, right, bottom, list, index)) return vector;
  }
  return collocated_vector(s, block.x + block.width / 2, block.y + block.height / 2, list, index);
}

// The first vector of the neighbours that points to `target` itself.
MaybeVector find_direct(std::span<const Part* const> parts, int list, const Reference& target) {
  for (const Part* part : parts) {
    if (!part) continue;
    for (const int from : {list, 1 - list}) {
      if (part->distance[from] == target.distance) return part->motion.vector[from];
    }
  }
  return {};
}

// The first that can be stretched to it.
MaybeVector find_scaled(std::span<const Part* const> parts, int list, const Reference& target) {
  for (const Part* part : parts) {
    if (!part) continue;
    for (const int from : {list, 1 - list}) {
      if (!part->motion.uses(from)) continue;
      if (const auto vector = scaled(*part, from, target)) return vector;
    }
  }
  return {};
}

// Pairs of candidates whose first and second lists are joined, in the order they are tried.
constexpr int kPairs[12][2] = {{0, 1}, {1, 0}, {0, 2}, {2, 0}, {1, 2}, {2, 1},
                               {0, 3}, {3, 0}, {1, 3}, {3, 1}, {2, 3}, {3, 2}};

}  // namespace

MergeNeighbours merge_neighbours(const SliceState& s, const Rectangle& block) {
  const auto at = [&](int x, int y) -> const Motion* {
    const Part* part = s.frontier.inter_at(x, y);
    const bool same_region = ((x ^ block.x) | (y ^ block.y)) >> s.pps.log2_merge_level == 0;
    return part && !same_region ? &part->motion : nullptr;
  };
  const int left = block.x - 1, right = block.x + block.width;
  const int top = block.y - 1, bottom = block.y + block.height;
  return {at(left, bottom - 1), at(right - 1, top), at(right, top), at(left, bottom),
          at(left, top)};
}

Motion merge_candidate(const SliceState& s, const Rectangle& block,
                       const MergeNeighbours& neighbours, int choice) {
  std::array<Motion, 5> found;
  int count = 0;
  // Adds a candidate, and tells whether it is the chosen one.
  const auto offer = [&](const Motion& motion) {
    found[count] = motion;
    return count++ == choice;
  };
  const auto is_new = [](const Motion* motion, const Motion* other) {
    return motion && !(other && *motion == *other);
  };

  const auto [left, above, above_right, below_left, above_left] = neighbours;
  if (left && offer(*left)) return *left;
  if (is_new(above, left) && offer(*above)) return *above;
  if (is_new(above_right, above) && offer(*above_right)) return *above_right;
  if (is_new(below_left, left) && offer(*below_left)) return *below_left;
  if (count < 4 && is_new(above_left, left) && is_new(above_left, above) && offer(*above_left)) {
    return *above_left;
  }

  const bool two_lists = s.header.type == SliceType::b;
  Motion temporal;
  for (int list = 0; list <= two_lists; ++list) {
    if (const auto vector = temporal_vector(s, block, list, 0)) {
      temporal.vector[list] = *vector;
      temporal.index[list] = 0;
    }
  }
  if ((temporal.uses(0) || temporal.uses(1)) && offer(temporal)) return temporal;

  for (const auto& [a, b] : std::span(kPairs).first(two_lists ? count * (count - 1) : 0)) {
    const Motion pair{{found[a].vector[0], found[b].vector[1]},
                      {found[a].index[0], found[b].index[1]}};
    if (!pair.uses(0) || !pair.uses(1)) continue;
    const bool same_picture =
        s.references[0][pair.index[0]].distance == s.references[1][pair.index[1]].distance;
    if (!(same_picture && pair.vector[0] == pair.vector[1]) && offer(pair)) return pair;
  }

  const auto& sizes = s.header.list_sizes;
  const int pictures = two_lists ? std::min(sizes[0], sizes[1]) : sizes[0];
  Motion still;
  still.index[0] = static_cast<std::int8_t>(choice - count < pictures ? choice - count : 0);
  if (two_lists) still.index[1] = still.index[0];
  return still;
}

Vector predict_vector(const SliceState& s, const Rectangle& block, int list, int index,
                      int choice) {
  const Reference& target = s.references[list][index];
  const int left = block.x - 1, right = block.x + block.width;
  const int top = block.y - 1, bottom = block.y + block.height;

  const std::array beside{s.frontier.inter_at(left, bottom), s.frontier.inter_at(left, bottom - 1)};
  MaybeVector first = find_direct(beside, list, target);
  if (!first) first = find_scaled(beside, list, target);
  if (first && choice == 0) return *first;

  const std::array over{s.frontier.inter_at(right, top), s.frontier.inter_at(right - 1, top),
                        s.frontier.inter_at(left, top)};
  MaybeVector second = find_direct(over, list, target);
  if (!beside[0] && !beside[1]) first = std::exchange(second, find_scaled(over, list, target));

  if (first && choice-- == 0) return *first;
  if (second && second != first && choice-- == 0) return *second;
  return choice == 0 ? temporal_vector(s, block, list, index).value_or(Vector{}) : Vector{};
}

}  // namespace kinetrace::hevc
