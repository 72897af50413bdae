// The syntax elements of slice data in CABAC (9.3).
#pragma once

#include <algorithm>
#include <cstdlib>

#include "h264/neighbours.hpp"
#include "h264/tables.hpp"
#include "syntax/cabac.hpp"

namespace kinetrace::h264 {

// Numbers given to `bin` are the standard's ctxIdx.
class CabacReader {
 public:
  static constexpr bool kSplits8x8 = false;

  CabacReader(const Slice& slice, Bytes data, std::size_t position, const Neighbours& around)
      : slice_(slice), around_(around), data_(data.subspan((position + 7) / 8)), cabac_(data_) {
    start_contexts(slice, contexts_[0]);
    if (slice.chroma_format == 3) contexts_[1] = contexts_[2] = contexts_[0];
  }

  // In sixteenths of a bit.
  std::int64_t position() const { return cabac_.sixteenths(); }

  bool ends() {
    if (!cabac_.terminates()) [[likely]] {
      return false;
    }
    // The code's last bit is the stop bit. x264 does not fill the rest of its byte with zeros.
    const auto rest = data_.subspan(end_of_code());
    require(std::ranges::all_of(rest, [](int byte) { return byte == 0; }), Cabac::kDamaged);
    return true;
  }

  [[gnu::always_inline]] bool skipped() {
    const int context = (slice_.type == Slice::kB ? 24 : 11) + count_after(Macroblock::kSkip);
    const bool skip = cabac_.expected_bin(contexts_[0][context]);
    if (skip) changed_qp_ = false;
    return skip;
  }

  bool field(int field_neighbours) { return bin(70 + field_neighbours); }

  int i_type() {
    const auto counts = [](const Macroblock* block) {
      return block->kind > Macroblock::kIntraSmall;
    };
    return bin(3 + counts(around_.left) + counts(around_.above)) ? whole_intra_type(6, 1) : 0;
  }

  int p_type() {
    if (bin(14)) return 5 + (bin(17) ? whole_intra_type(18, 0) : 0);
    return bin(15) ? 2 - bin(17) : 3 * bin(16);
  }

  int b_type() {
    if (!bin(27 + count_after(Macroblock::kDirect))) return 0;
    if (!bin(30)) return 1 + bin(32);
    int code = bin(31);
    for (int i = 0; i < 3; ++i) code = 2 * code + bin(32);
    if (code < 8) return code + 3;
    if (code == 13) return 23 + (bin(32) ? whole_intra_type(33, 0) : 0);
    return code == 14 ? 11 : code == 15 ? 22 : 2 * code + bin(32) - 4;
  }

  int p_quarter_type() { return bin(21) ? 0 : !bin(22) ? 1 : 3 - bin(23); }

  int b_quarter_type() {
    if (!bin(36)) return 0;
    if (!bin(37)) return 1 + bin(39);
    int type = 3;
    if (bin(38)) {
      if (bin(39)) return 11 + bin(39);
      type = 7;
    }
    type += 2 * bin(39);
    return type + bin(39);
  }

  void pcm(std::size_t bytes) {
    cabac_.start(end_of_code() + bytes);
    changed_qp_ = false;
  }

  bool transform_8x8() {
    return bin(399 + around_.left_coding().transform_8x8 + around_.above_coding().transform_8x8);
  }

  void intra_modes(int count) {
    Cabac cabac = cabac_;
    while (count-- > 0) {
      if (cabac.bin(contexts_[0][68])) continue;
      for (int i = 0; i < 3; ++i) cabac.bin(contexts_[0][69]);
    }
    cabac_ = cabac;
  }

  void chroma_mode() {
    if (!bin(64 + around_.left_coding().has_chroma_mode + around_.above_coding().has_chroma_mode))
      return;
    around_.coding().has_chroma_mode = true;
    if (bin(67)) bin(67);
  }

  [[gnu::always_inline]] int reference_index(int list, const Part& part, int count) {
    const auto is_far = [&](Row row, int x) {
      const int index = around_.coding(row.block).indices[list][quarter_at(x, row.y)];
      return index > (row.block->field && !around_.here->field);
    };
    int context = 54 + is_far(around_.left_of(part), (part.x - 1) & 3) +
                  2 * is_far(around_.above_of(part), part.x);
    int index = 0;
    for (; bin(context); context = index == 1 ? 58 : 59) require(++index < count, Cabac::kDamaged);
    for (const int quarter : quarters_of(part)) around_.coding().indices[list][quarter] = index;
    return index;
  }

  [[gnu::always_inline]] std::array<int, 2> vector_difference(int list, const Part& part) {
    const auto sizes_at = [&](Row row, int x) {
      auto sizes = around_.coding(row.block).abs_mvd[list][4 * row.y + x];
      if (row.block->field != around_.here->field)
        sizes[1] = row.block->field ? sizes[1] * 2 : sizes[1] / 2;
      return sizes;
    };
    const auto a = sizes_at(around_.left_of(part), (part.x - 1) & 3),
               b = sizes_at(around_.above_of(part), part.x);
    const std::array difference{component(40, a[0] + b[0]), component(47, a[1] + b[1])};
    if ((difference[0] | difference[1]) == 0) return difference;
    const auto size = [&](int axis) {
      return static_cast<std::uint8_t>(std::min(std::abs(difference[axis]), 127));
    };
    // Only the last row and column have neighbours.
    auto& sizes = around_.coding().abs_mvd[list];
    const int last = 4 * (part.y + part.height - 1) + part.x + part.width - 1;
    for (int i = 0; i < 4; ++i) {
      sizes[last - (i & (part.width - 1))] =
          sizes[last - 4 * (i & (part.height - 1))] = {size(0), size(1)};
    }
    return difference;
  }

  int pattern() {
    const auto luma_left_of = [&](int y) {
      const Row row = around_.left_of(y);
      return row.block->pattern >> quarter_at(3, row.y);
    };
    const auto luma = [&](int left, int above) { return bin(76 - (left & 1) - 2 * (above & 1)); };
    const int left = around_.left->pattern, above = around_.above->pattern;
    int pattern = luma(luma_left_of(0), above >> 2);
    pattern |= luma(pattern, above >> 3) << 1;
    pattern |= luma(luma_left_of(2), pattern) << 2;
    pattern |= luma(pattern >> 2, pattern >> 1) << 3;
    if (slice_.chroma_format % 3 != 0 && bin(77 + (left >= 16) + 2 * (above >= 16))) {
      pattern |= 16 << bin(81 + (left >= 32) + 2 * (above >= 32));
    }
    if (pattern == 0) changed_qp_ = false;
    return pattern;
  }

  void qp_delta() {
    changed_qp_ = bin(60 + changed_qp_);
    for (int code = 1; changed_qp_ && bin(code == 1 ? 62 : 63); ++code) {
      require(code < 52 + 6 * (slice_.luma_depth - 8), Cabac::kDamaged);
    }
  }

  // What a block outside the slice counts as.
  int count_outside() const { return around_.here->is_intra(); }

  // The next two step over a block of coefficients. `left` and `above` are its neighbours' counts.
  void dc_block(BlockKind kind, int plane, int, int) {
    const auto has_dc = [&](const Macroblock* other) {
      return other == &kOutside ? count_outside() : around_.coding(other).has_dc >> plane & 1;
    };
    if (block(kind, plane, has_dc(around_.left), has_dc(around_.above)))
      around_.coding().has_dc |= 1 << plane;
  }

  [[gnu::always_inline]] int block(BlockKind kind, int plane, int left, int above) {
    Context* contexts = contexts_[slice_.chroma_format == 3 ? plane : 0].data();
    if (kind == kLuma8x8 && slice_.chroma_format != 3) return coefficients(kind, contexts);
    Context& coded = contexts[kBlockCodes[kind].coded + (left != 0) + 2 * (above != 0)];
    return cabac_.bin(coded) ? coefficients(kind, contexts) : 0;
  }

 private:
  [[gnu::noinline]] int bin(int context) { return cabac_.bin(contexts_[0][context]); }

  // How many of the two neighbours are of a later kind.
  int count_after(Macroblock::Kind kind) const {
    return (around_.left->kind > kind) + (around_.above->kind > kind);
  }

  // The offset of the byte after an arithmetic code that has ended.
  std::size_t end_of_code() const {
    require(!cabac_.overran(), Cabac::kCutShort);
    const std::int64_t last = cabac_.consumed() - 1;
    require(data_[last / 8] << last % 8 & 128, Cabac::kDamaged);
    return last / 8 + 1;
  }

  // The rest of an intra type other than I_NxN. I slices have a `spread` of 1 (Table 9-39).
  int whole_intra_type(int context, int spread) {
    if (cabac_.terminates()) return 25;
    int type = 1 + 12 * bin(context);
    if (bin(context + 1)) type += 4 + 4 * bin(context + 1 + spread);
    type += 2 * bin(context + 2 + spread);
    return type + bin(context + 2 + 2 * spread);
  }

  [[gnu::noinline]] int component(int first, int nearby) {
    Context* contexts = &contexts_[0][first];
    if (!cabac_.bin(contexts[(nearby > 2) + (nearby > 32)])) return 0;
    int size = 1;
    while (size < 9 && cabac_.bin(contexts[std::min(size + 2, 6)])) ++size;
    if (size == 9) size += cabac_.golomb(3);
    return size - 2 * size * cabac_.bypass();
  }

  // 7.3.5.3.3, after the coded block flag. Returns how many coefficients there are.
  [[gnu::noinline]] int coefficients(BlockKind kind, Context* contexts) {
    const BlockCode& code = kBlockCodes[kind];
    const bool field = around_.here->field;
    Context *significant = contexts + code.significant[field], *last = contexts + code.last[field];
    const std::uint8_t *significant_step = code.significant_steps[field],
                       *last_step = code.last_steps;
    Cabac cabac = cabac_;  // a copy can stay in registers
    int count = 1;
    for (int i = 0, end = code.size - 1; i < end; ++i) {
      if (!cabac.sparse_bin(significant[significant_step[i]])) continue;
      if (cabac.bin(last[last_step[i]])) break;
      ++count;
    }

    Context* levels = contexts + code.levels;
    const int top = kind == kChromaDc || kind == kTallChromaDc ? 8 : 9;
    for (int i = 0, first = 1, later = 5; i < count; ++i) {
      if (cabac.bin(levels[first])) {
        int level = 2;
        while (level < 15 && cabac.bin(levels[later])) ++level;
        if (level == 15) {
          const int prefix = cabac.unary(23);
          require(prefix < 23, Cabac::kDamaged);
          cabac.bypass(prefix);
        }
        first = 0;
        later += later < top;
      } else {
        first += (first & 3) != 0;
      }
      cabac.bypass();  // the sign
    }
    cabac_ = cabac;
    return count;
  }

  const Slice& slice_;
  const Neighbours& around_;
  Bytes data_;
  Cabac cabac_;
  bool changed_qp_ = false;           // in the macroblock before
  std::array<Contexts, 3> contexts_;  // in 4:4:4, each plane's residual has its own
};

}  // namespace kinetrace::h264
