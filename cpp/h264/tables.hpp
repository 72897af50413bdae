// The tables of CAVLC and CABAC.
#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "h264/slice.hpp"
#include "syntax/cabac.hpp"

namespace kinetrace::h264 {

// Blocks of coefficients. In 4:4:4, all three planes have the luma kinds.
enum BlockKind { kLumaDc, kLumaAc, kLuma4x4, kLuma8x8, kChromaDc, kTallChromaDc, kChromaAc };

// A kind's size, its first contexts, and each position's step from those (9.3.3.1.3).
struct BlockCode {
  int size;
  int coded, levels;
  std::array<int, 2> significant, last;  // in a frame, and in a field
  std::array<const std::uint8_t*, 2> significant_steps;
  const std::uint8_t* last_steps;
};
extern const std::array<BlockCode, 7> kBlockCodes;

// Contexts 0 to 459 of the standard, and then 1012 to 1015. Its others are for Cb and Cr in 4:4:4,
// and start with the values of their luma counterparts.
using Contexts = std::array<Context, 464>;
void start_contexts(const Slice& slice, Contexts& contexts);

struct CodeWord {
  std::uint8_t length, value;  // the length is 0 where there is no such word
};
using CodeTable = std::array<CodeWord, 128>;

// No word has over 15 leading zeros, or over 3 bits after its first 1.
constexpr int code_table_index(std::uint32_t next_bits) {
  const int zeros = std::countl_zero(next_bits | 1 << 16);
  return 8 * zeros + (next_bits >> (28 - zeros) & 7);
}

// coeff_token for nC from 0, 2 and 4, and for the chroma DC of 4:2:0 and 4:2:2.
extern const std::array<CodeTable, 5> kTokens;
// total_zeros, by the number of coefficients less 1.
extern const std::array<CodeTable, 15> kZeros;
extern const std::array<CodeTable, 3> kChromaZeros;
extern const std::array<CodeTable, 7> kTallChromaZeros;
// run_before, by the zeros left less 1.
extern const std::array<CodeTable, 7> kRuns;

// coded_block_pattern by its code, for intra and for inter macroblocks, with chroma and without.
extern const std::uint8_t kPatterns[2][48], kLumaPatterns[2][16];

}  // namespace kinetrace::h264
