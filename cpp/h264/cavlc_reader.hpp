// The syntax elements of slice data in Exp-Golomb codes and CAVLC (9.1, 9.2).
#pragma once

#include <algorithm>
#include <bit>

#include "h264/neighbours.hpp"
#include "h264/tables.hpp"

namespace kinetrace::h264 {

// It has the methods of CabacReader.
class CavlcReader {
 public:
  static constexpr bool kSplits8x8 = true;  // an 8x8 block is coded as four 4x4 blocks

  CavlcReader(const Slice& slice, Bytes data, std::size_t position, const Neighbours& around)
      : slice_(slice), around_(around), bits_(data, "a slice's data is damaged") {
    bits_.skip(position);
  }

  std::int64_t position() const { return 16 * static_cast<std::int64_t>(bits_.position()); }

  bool ends() const {
    if (skips_ > 0 || bits_.more_data()) return false;
    bits_.check(bits_.at_end());
    return true;
  }

  bool skipped() {
    if (skips_ < 0) skips_ = bits_.ue(1 << 20);
    return skips_-- > 0;
  }

  bool field(int) { return bits_.flag(); }
  int i_type() { return bits_.ue(25); }
  int p_type() { return bits_.ue(30); }
  int b_type() { return bits_.ue(48); }
  int p_quarter_type() { return bits_.ue(3); }
  int b_quarter_type() { return bits_.ue(12); }

  void pcm(std::size_t bytes) {
    while (bits_.position() % 8 != 0) bits_.check(!bits_.flag());
    bits_.skip(8 * bytes);
  }

  bool transform_8x8() { return bits_.flag(); }

  void intra_modes(int count) {
    while (count-- > 0) bits_.skip(bits_.peek() >> 31 ? 1 : 4);
  }

  void chroma_mode() { bits_.ue(3); }

  int reference_index(int, const Part&, int count) {
    return count == 2 ? !bits_.flag() : bits_.ue(count - 1);
  }

  std::array<int, 2> vector_difference(int, const Part&) {
    return {bits_.se(-32768, 32767), bits_.se(-32768, 32767)};
  }

  int pattern() {
    const bool inter = !around_.here->is_intra();
    return slice_.chroma_format % 3 == 0 ? kLumaPatterns[inter][bits_.ue(15)]
                                         : kPatterns[inter][bits_.ue(47)];
  }

  void qp_delta() {
    const int limit = 26 + 3 * (slice_.luma_depth - 8);
    bits_.se(-limit, limit);
  }

  static int count_outside() { return kNoCount; }

  void dc_block(BlockKind kind, int plane, int left, int above) { block(kind, plane, left, above); }

  [[gnu::always_inline]] int block(BlockKind kind, int, int left, int above) {
    const int sum = left + above;
    const int nearby = sum < kNoCount ? (sum + 1) / 2 : sum % kNoCount;  // nC
    int token;  // four times the coefficients, plus the trailing ones
    if (kind == kChromaDc || kind == kTallChromaDc) {
      token = read(bits_, kTokens[kind == kChromaDc ? 3 : 4]);
    } else if (nearby < 8) {
      token = read(bits_, kTokens[(nearby >= 2) + (nearby >= 4)]);
    } else {
      const int code = bits_.bits(6);
      token = code == 3 ? 0 : code + 4;
    }
    if (token != 0) coefficients(kind, token / 4, token % 4);
    return token / 4;
  }

 private:
  static constexpr int kNoCount = 64;

  [[gnu::always_inline]] static int read(BitReader& bits, const CodeTable& table) {
    const CodeWord word = table[code_table_index(bits.peek())];
    bits.check(word.length > 0);
    bits.skip(word.length);
    return word.value;
  }

  // 7.3.5.3.2, after the token.
  [[gnu::noinline]] void coefficients(BlockKind kind, int count, int ones) {
    BitReader bits = bits_;  // a copy can stay in registers
    const int size = kBlockCodes[kind].size;
    bits.check(count <= size && ones <= count);
    bits.skip(ones);
    int suffix = count > 10 && ones < 3;
    for (int i = ones, bonus = ones < 3 ? 2 : 0; i < count; ++i, bonus = 0) {
      const std::uint32_t next = bits.peek();
      const int prefix = std::countl_zero(next);
      int code = prefix << suffix;  // levelCode, but after an escape only large enough
      if (prefix < 14 + (suffix > 0)) [[likely]] {
        const int length = prefix + 1 + suffix;
        code += next >> (32 - length) & ((1 << suffix) - 1);
        bits.skip(length);
      } else {
        bits.check(prefix < 28);
        bits.skip(prefix + 1 + (prefix == 14 ? 4 : prefix - 3));
      }
      suffix += suffix == 0;
      suffix += code + bonus >= 3 << suffix && suffix < 6;
    }

    int zeros = 0;
    if (count < size) {
      zeros = read(bits, (size == 4   ? kChromaZeros.data()
                          : size == 8 ? kTallChromaZeros.data()
                                      : kZeros.data())[count - 1]);
      bits.check(count + zeros <= size);
    }
    while (zeros > 0 && --count > 0) zeros -= read(bits, kRuns[std::min(zeros, 7) - 1]);
    bits.check(zeros >= 0);
    bits_ = bits;
  }

  const Slice& slice_;
  const Neighbours& around_;
  BitReader bits_;
  int skips_ = -1;  // what is left of a run of skipped macroblocks, or -1 if a run's length is next
};

}  // namespace kinetrace::h264
