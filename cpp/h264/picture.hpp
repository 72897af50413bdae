// What parsing leaves of a frame or a pair of fields: its macroblocks.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "syntax/placement.hpp"

namespace kinetrace::h264 {

using namespace syntax;

// In quarter pixels of the frame or field, pointing to the reference.
struct alignas(4) Vector {
  std::int16_t x, y;
  bool operator==(const Vector&) const = default;
};

// For each of the two reference lists, one vector for each 4x4 block, in rows.
using BlockVectors = std::array<std::array<Vector, 16>, 2>;

// How a macroblock, or a quarter of one, is parted. Bit 0 parts the rows, and bit 1 the columns.
enum Shape : std::uint8_t { kWhole, kTwoRows, kTwoColumns, kQuarters };

// Arrays of [2][4] are by reference list, and then by 8x8 quarter, in rows.
struct Macroblock {
  enum Kind : std::uint8_t { kMissing, kSkip, kDirect, kInter, kIntraSmall, kIntraWhole, kPcm };

  bool is_intra() const { return kind >= kIntraSmall; }

  // The vector in each quarter's outer corner. Zero where the list is not used.
  std::array<std::array<Vector, 4>, 2> vectors{};
  // The index in the slice's list, or -1 where the list is not used.
  std::array<std::array<std::int8_t, 4>, 2> indices{};
  // Twice the place in Picture::references, plus 1 for a bottom field.
  std::array<std::array<std::uint8_t, 4>, 2> references{};
  Kind kind = kMissing;
  Shape shape = kWhole;
  bool field = false;
  std::uint8_t pattern = 0;  // bits 0 to 3: which quarters have a luma residual; 4 and 5: chroma
  // In sixteenths of a bit: of the types, of the vector differences, and of the whole macroblock.
  std::uint16_t type_bits = 0, mvd_bits = 0;
  std::uint32_t bits = 0;
  std::uint16_t abs_mvd = 0;  // the sum of the absolute vector differences
  // Where a quarter is parted further, 1 plus the place in Picture::small_parts. Otherwise 0.
  std::uint32_t small_parts = 0;
};

struct SmallParts {
  BlockVectors vectors;
  std::array<Shape, 4> shapes;
};

// What stays known of a frame when it is no longer held.
struct Identity {
  std::int64_t id = 0;        // differs for each frame of a stream
  std::array<int, 2> poc{};   // the order counts of the top and the bottom field
  bool bottom_first = false;  // whether the bottom field is the earlier one
};

struct Picture : Identity {
  void note_damage(const char* cause) {
    if (!damage) damage = cause;
  }

  // The parser sets these, and the identity, before the first slice.
  int columns = 0, rows = 0;  // of the frame, in macroblocks; `rows` is even if fields may be coded
  Rectangle window{};         // what cropping leaves, in pixels
  std::int64_t tag = 0;
  char type = 'I';  // 'B' if any slice is, or else 'P' if any slice is
  int qp = 0;       // of the first slice
  std::int64_t bits = 0;
  const char* damage = nullptr;

  // Slices fill the rest. It stays empty in a frame that only stands for a gap.
  // Field macroblocks of the top field lie in even rows, and those of the bottom field in odd ones.
  // Separate colour planes follow one another.
  std::vector<Macroblock> macroblocks;
  std::vector<SmallParts> small_parts;
  std::vector<Identity> references;  // the frames in the slices' lists, each once
  int covered = 0;                   // macroblocks read, in all colour planes
  bool mbaff = false;
};

}  // namespace kinetrace::h264
