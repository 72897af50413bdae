// The macroblocks around the one being read (6.4.8 to 6.4.12).
#pragma once

#include <bit>
#include <memory>

#include "h264/slice.hpp"

namespace kinetrace::h264 {

// Stands for a macroblock outside the picture or the slice.
inline constexpr std::int8_t kOutsideIndex = -2;
inline constexpr Macroblock kOutside{.indices = {{{-2, -2, -2, -2}, {-2, -2, -2, -2}}},
                                     .pattern = 15};

// A partition. Its position and size are in 4x4 blocks.
struct Part {
  int x, y, width, height;
};

inline constexpr Part kAll{0, 0, 4, 4};

// Part `index` of a square of the given size and shape.
inline Part part_of(Shape shape, int index, int size, int x = 0, int y = 0) {
  const int width = size >> (shape >> 1), height = size >> (shape & 1);
  if (shape == kTwoRows) index *= 2;
  return {x + (index & 1) * width, y + (index >> 1) * height, width, height};
}

inline int count_parts(Shape shape) { return shape == kQuarters ? 4 : shape == kWhole ? 1 : 2; }
inline int quarter_at(int x, int y) { return (y & 2) | x >> 1; }

// The quarters that hold a part's corners.
inline std::array<int, 4> quarters_of(const Part& part) {
  const int right = part.x + part.width - 1, bottom = part.y + part.height - 1;
  return {quarter_at(part.x, part.y), quarter_at(right, part.y), quarter_at(part.x, bottom),
          quarter_at(right, bottom)};
}

// What only the entropy coding of later macroblocks needs. Skipped macroblocks write none of it.
struct Coding {
  // For each plane, the coefficients in each 4x4 block, with a border above and to the left.
  static constexpr int kStride = 5;
  static constexpr int cell(int x, int y) { return (y + 1) * kStride + x + 1; }
  std::array<std::array<std::uint8_t, kStride * kStride>, 3> counts;

  std::uint8_t has_dc;  // a bit for each plane
  bool transform_8x8;
  bool has_chroma_mode;
  std::array<std::array<std::uint8_t, 4>, 2> indices;  // 0 where none was coded
  std::array<std::array<std::array<std::uint8_t, 2>, 16>, 2> abs_mvd;
};

// A macroblock, and a row of 4x4 blocks in it.
struct Row {
  const Macroblock* block;
  int y;
};

class Neighbours {
 public:
  Neighbours(const Slice& slice, Macroblock* blocks, int columns)
      : blocks_(blocks),
        columns_(columns),
        first_(slice.first_macroblock),
        row_step_(slice.field || slice.mbaff ? 2 * columns : columns),
        mask_(std::bit_ceil(2u * row_step_) - 1),
        codings_(std::make_unique_for_overwrite<Coding[]>(mask_ + 1)),
        address_(first_),
        start_(blocks + first_ / columns * row_step_ + first_ % columns +
               (slice.field && slice.bottom ? columns : 0)),
        column_(first_ % columns) {}

  // Addresses count macroblocks, or with MBAFF pairs of them.
  int address() const { return address_; }
  void advance() {
    ++address_;
    ++start_;
    if (++column_ < columns_) return;
    column_ = 0;
    start_ += row_step_ - columns_;
  }

  // Finds the macroblock at the address, and those around it. With MBAFF, these are the top ones.
  void locate() {
    const int ahead = address_ - first_;
    here = start_;
    left = column_ > 0 && ahead > 0 ? here - 1 : &kOutside;
    above = ahead >= columns_ ? here - row_step_ : &kOutside;
    above_right =
        column_ + 1 < columns_ && ahead + 1 >= columns_ ? here - row_step_ + 1 : &kOutside;
    above_left = {column_ > 0 && ahead > columns_ ? here - row_step_ - 1 : &kOutside, 3};
  }

  // The same for one macroblock of a pair (Table 6-4).
  void locate_in_pair(bool is_bottom, bool is_field) {
    locate();
    bottom = is_bottom;
    here += bottom ? columns_ : 0;
    here->field = is_field;
    left_pair_ = left;
    mixed_ = left != &kOutside && left->field != is_field;
    if (left != &kOutside) left = in_left_pair(0, 4).block;
    if (bottom && !is_field) {
      above = start_;
      above_right = &kOutside;
      above_left = left == &kOutside ? Row{left, 3} : in_left_pair(-1, 4);
      return;
    }
    for (const Macroblock** pair : {&above, &above_right, &above_left.block}) {
      if (*pair != &kOutside && (bottom || !is_field || !(*pair)->field)) *pair += columns_;
    }
  }

  // What lies to the left of a row of blocks, in a plane whose macroblocks have `rows` of them.
  [[gnu::always_inline]] Row left_of(int y, int rows = 4) const {
    return mixed_ ? in_left_pair(4 * y, rows) : Row{left, y};
  }
  // What lies to the left of the line of pixels just above a row of blocks.
  Row left_above(int y) const {
    return y == 0 ? above_left : mixed_ ? in_left_pair(4 * y - 1, 4) : Row{left, y - 1};
  }

  Row left_of(const Part& part) const { return part.x == 0 ? left_of(part.y) : Row{here, part.y}; }
  Row above_of(const Part& part) const { return {part.y == 0 ? above : here, (part.y - 1) & 3}; }

  // The macroblock's row in the frame.
  int row() const { return static_cast<int>(offset()) / columns_; }
  std::ptrdiff_t offset() const { return here - blocks_; }

  // Clears the coding of a macroblock that is not skipped. Reading any coding needs this first.
  Coding& begin_coding() {
    coding_ = &codings_[offset() & mask_];
    // In pieces, which compilers clear with a few stores and not with a slow string instruction.
    coding_->counts = {};
    coding_->abs_mvd[0] = coding_->abs_mvd[1] = {};
    coding_->indices = {};
    coding_->has_dc = coding_->transform_8x8 = coding_->has_chroma_mode = 0;
    left_coding_ = find_coding(left);
    above_coding_ = find_coding(above);
    return *coding_;
  }
  Coding& coding() const { return *coding_; }
  const Coding& left_coding() const { return *left_coding_; }
  const Coding& above_coding() const { return *above_coding_; }
  // Of this macroblock, or of one that touches its left or its top.
  const Coding& coding(const Macroblock* block) const {
    return *(block == left    ? left_coding_
             : block == above ? above_coding_
             : block == here  ? coding_
                              : find_coding(block));
  }

  Macroblock* here = nullptr;
  const Macroblock *left = nullptr, *above = nullptr, *above_right = nullptr;
  Row above_left{};
  bool bottom = false;  // of a pair

 private:
  const Coding* find_coding(const Macroblock* block) const {
    static constexpr Coding kNothing{};
    const Coding* choices[] = {
        &codings_[(block->kind == Macroblock::kMissing ? 0 : block - blocks_) & mask_], &kNothing};
    return choices[block->kind <= Macroblock::kSkip];
  }

  [[gnu::noinline]] Row in_left_pair(int line, int rows) const {
    const int height = 4 * rows;
    const int in_pair = here->field ? 2 * line + bottom : line + bottom * height;
    if (left_pair_->field) return {left_pair_ + in_pair % 2 * columns_, in_pair / 8};
    return {left_pair_ + in_pair / height * columns_, in_pair % height / 4};
  }

  Macroblock* blocks_;
  int columns_, first_, row_step_;
  std::size_t mask_;
  std::unique_ptr<Coding[]> codings_;  // a ring that holds the last rows
  Coding* coding_ = nullptr;
  const Coding *left_coding_ = nullptr, *above_coding_ = nullptr;
  int address_;
  Macroblock* start_;
  int column_;
  const Macroblock* left_pair_ = nullptr;
  bool mixed_ = false;  // of this pair and the left one, one has fields and the other has not
};

}  // namespace kinetrace::h264
