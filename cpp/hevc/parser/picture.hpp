// What parsing leaves of a picture: its units, in coding order.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "hevc/parser/sps.hpp"

namespace kinetrace::hevc {

// In quarter pixels, pointing to the reference.
struct Vector {
  std::int16_t x = 0, y = 0;
  bool operator==(const Vector&) const = default;
};

// For each of the two reference lists. An unused list has the index -1 and a zero vector.
struct Motion {
  bool uses(int list) const { return index[list] >= 0; }
  bool operator==(const Motion&) const = default;

  std::array<Vector, 2> vector{};
  std::array<std::int8_t, 2> index{-1, -1};
};

inline constexpr int kPlanarMode = 0, kDcMode = 1, kHorizontalMode = 10, kVerticalMode = 26;

// A prediction block, intra or inter. The default one stands for "not available".
struct Part {
  bool exists() const { return width > 0; }
  bool is_inter() const { return motion.uses(0) || motion.uses(1); }
  bool is_long_term(int list) const { return long_term >> list & 1; }

  std::uint16_t x = 0, y = 0;
  std::uint8_t width = 0, height = 0;
  std::uint8_t depth = 0;  // of its coding unit, below the CTU
  std::uint8_t intra_mode = kDcMode;
  Motion motion;
  bool skip = false;
  std::uint8_t long_term = 0;     // a bit for each list
  std::array<int, 2> distance{};  // the picture's order count less each reference's
  int abs_mvd = 0;
};

// A coding unit. Its first part has its position and mode.
struct Unit {
  std::uint8_t log2_size, parts;
  float split_bits, mvd_bits, other_bits;
};

struct Picture {
  static constexpr int kLog2Cell = 4;  // later pictures see one part in each 16x16 cell

  int cell_columns() const { return ((sps->width - 1) >> kLog2Cell) + 1; }
  int cell_rows() const { return ((sps->height - 1) >> kLog2Cell) + 1; }
  // Only for an undamaged picture: others have cells that were never set.
  const Part& part_in_cell(int x, int y) const {
    return parts[cells[(y >> kLog2Cell) * cell_columns() + (x >> kLog2Cell)]];
  }
  void note_damage(const char* cause) {
    if (!damage) damage = cause;
  }

  std::shared_ptr<const Sps> sps;
  std::int64_t tag = 0;
  int poc = 0;
  char type = 'I';  // 'B' if any slice is, or else 'P' if any slice is
  int qp = 0;       // of the first slice
  std::int64_t bits = 0;
  const char* damage = nullptr;

  std::vector<Unit> units;
  std::vector<Part> parts{1};  // the first is the default part, and belongs to no unit
  std::unique_ptr<std::uint32_t[]> cells;
};

}  // namespace kinetrace::hevc
