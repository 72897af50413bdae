// Motion vectors and reference indices (8.4.1).
#pragma once

#include <algorithm>

#include "h264/neighbours.hpp"

namespace kinetrace::h264 {

// The vector of the 4x4 block at (x, y) in one of the picture's macroblocks.
inline Vector vector_at(const Picture& picture, const Macroblock& block, int list, int x, int y) {
  if (block.small_parts == 0) [[likely]] {
    return block.vectors[list][quarter_at(x, y)];
  }
  return picture.small_parts[block.small_parts - 1].vectors[list][4 * y + x];
}

// Works out the motion of the macroblock that `around` is at, and stores it there.
class MotionPredictor {
 public:
  MotionPredictor(const Slice& slice, Picture& picture, const Neighbours& around);

  [[gnu::always_inline]] void skip_in_p_slice() {
    const Candidate a = candidate(0, {around_.left_of(0)}, 3),
                    b = candidate(0, {around_.above, 3}, 0);
    const auto stops = [](const Candidate& other) {
      return other.index == kOutsideIndex || (other.index == 0 && other.vector == Vector{});
    };
    Macroblock& block = *around_.here;
    if (!stops(a) && !stops(b)) block.vectors[0].fill(median({a, b, corner(0, kAll)}, 0));
    block.indices = {{{0, 0, 0, 0}, {-1, -1, -1, -1}}};
    block.references[0].fill(reference(0, 0));
  }

  // Direct prediction, for the quarters whose bits are set.
  void direct(unsigned quarters);

  // Makes room for vectors of parts smaller than 8x8. It must come before any vector is stored.
  void allow_small_parts(std::array<Shape, 4> shapes);
  [[gnu::always_inline]] void set_index(int list, const Part& part, int index) {
    Macroblock& block = *around_.here;
    const std::uint8_t found = reference(list, index);
    for (const int quarter : quarters_of(part)) {
      block.indices[list][quarter] = static_cast<std::int8_t>(index);
      block.references[list][quarter] = found;
    }
  }
  // Stores the vector of a part whose index is set, given its difference from the prediction.
  [[gnu::always_inline]] void add_difference(int list, Shape shape, const Part& part, int x,
                                             int y) {
    const int index = around_.here->indices[list][quarter_at(part.x, part.y)];
    const Candidates near = candidates(list, part);
    // Halves of a macroblock each favour one neighbour (8.4.1.3).
    const Candidate& favoured = shape == kTwoRows ? near[part.y == 0] : near[part.x & 2];
    const bool is_half = shape == kTwoRows || shape == kTwoColumns;
    const Vector guess = is_half && favoured.index == index ? favoured.vector : median(near, index);
    store(list, part, wrapped(guess.x + x, guess.y + y));
  }

 private:
  static constexpr std::uint8_t kLost = 254;

  struct Candidate {
    Vector vector;
    int index;
  };
  using Candidates = std::array<Candidate, 3>;  // left, above, and the corner

  // The lists as one kind of macroblock sees them. With MBAFF, fields have lists of their own.
  struct Lists {
    std::array<std::array<std::uint8_t, 32>, 2> references;  // as in Macroblock
    std::array<std::int16_t, 32> scales;                     // DistScaleFactor
    int size;                                                // of list 0
  };

  struct Collocated {
    Vector vector{};
    int index = -1;
    std::uint8_t reference = 0;
    bool field = false;
  };

  const Lists& lists() const {
    return lists_[mbaff_ && around_.here->field ? 1 + around_.bottom : 0];
  }

  std::uint8_t reference(int list, int index) {
    const std::uint8_t found = lists().references[list][index];
    if (found == kLost) [[unlikely]] {
      note_loss();
      return 0;
    }
    return found;
  }

  [[gnu::always_inline]] Candidate candidate(int list, Row row, int x) const {
    const Macroblock& block = *row.block;
    Candidate found{vector_at(picture_, block, list, x, row.y),
                    block.indices[list][quarter_at(x, row.y)]};
    if (mbaff_ && block.field != around_.here->field && found.index >= 0) [[unlikely]] {
      found.vector.y =
          static_cast<std::int16_t>(block.field ? found.vector.y * 2 : found.vector.y / 2);
      found.index = block.field ? found.index / 2 : found.index * 2;
    }
    return found;
  }

  // The block above and to the right of a part, or else the one above and to the left.
  [[gnu::always_inline]] Candidate corner(int list, const Part& part) const {
    static constexpr std::uint8_t kOrder[4][5] = {
        {0, 1, 4, 5, 16}, {2, 3, 6, 7, 16}, {8, 9, 12, 13, 16}, {10, 11, 14, 15, 16}};
    const int x = part.x, y = part.y, right = x + part.width;
    if (y == 0) {
      const Macroblock* block = right < 4 ? around_.above : around_.above_right;
      if (block != &kOutside) return candidate(list, {block, 3}, right & 3);
    } else if (kOrder[y - 1][right] < kOrder[y][x]) {
      return candidate(list, {around_.here, y - 1}, right);
    }
    return candidate(list, x == 0 ? around_.left_above(y) : around_.above_of(part), (x - 1) & 3);
  }

  [[gnu::always_inline]] Candidates candidates(int list, const Part& part) const {
    return {candidate(list, around_.left_of(part), (part.x - 1) & 3),
            candidate(list, around_.above_of(part), part.x), corner(list, part)};
  }

  // 8.4.1.3.1
  [[gnu::always_inline]] static Vector median(const Candidates& near, int index) {
    const auto& [a, b, c] = near;
    if (b.index == kOutsideIndex && c.index == kOutsideIndex) return a.vector;
    if ((a.index == index) + (b.index == index) + (c.index == index) == 1) {
      return a.index == index ? a.vector : b.index == index ? b.vector : c.vector;
    }
    const auto middle = [](std::int16_t p, std::int16_t q, std::int16_t r) {
      return std::max(std::min(p, q), std::min(std::max(p, q), r));
    };
    return {middle(a.vector.x, b.vector.x, c.vector.x), middle(a.vector.y, b.vector.y, c.vector.y)};
  }

  static Vector wrapped(int x, int y) {
    return {static_cast<std::int16_t>(x), static_cast<std::int16_t>(y)};
  }

  [[gnu::always_inline]] void store(int list, const Part& part, Vector vector) {
    if (around_.here->small_parts != 0) return store_small(list, part, vector);
    for (const int quarter : quarters_of(part)) around_.here->vectors[list][quarter] = vector;
  }

  void fill_lists(Lists& lists, bool field, bool bottom);
  std::uint8_t enter(const Picture& frame);
  [[gnu::cold]] void note_loss();
  void store_small(int list, const Part& part, Vector vector);
  Collocated collocated(int x, int y);
  template <class Predict>
  void for_each_collocated(unsigned quarters, Predict predict);
  void direct_in_space(unsigned quarters);
  void direct_in_time(unsigned quarters);

  const Slice& slice_;
  Picture& picture_;
  const Neighbours& around_;
  bool mbaff_;
  std::array<Lists, 3> lists_;
  const Picture* collocated_ = nullptr;
  const Macroblock* collocated_blocks_ = nullptr;
  bool nearer_is_bottom_ = false;  // of the collocated frame's fields
};

}  // namespace kinetrace::h264
