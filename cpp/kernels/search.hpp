// What the block search's kernels work on: one level of the pyramid, for one pair of frames.
// python/kinetrace/reference/search.py states the same arithmetic in NumPy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/blocks.hpp"

namespace kinetrace::kernels {

// Pictures have this many repeated pixels on every side.
constexpr int kPadding = 16;

// Blocks in row order. Each row is followed by one unused cell, and there is an unused row before
// the first and after the last, so that every block has four neighbours in memory.
struct Grid {
  int rows;
  int columns;
  int pitch;  // columns + 1
};

// How far each block's content moved, in the level's pixels. Unused cells are zero.
struct Flow {
  float* x;
  float* y;
};

struct Offset {
  std::int16_t x;
  std::int16_t y;
};

struct Level {
  const std::uint8_t* current;
  const std::uint8_t* previous;
  std::ptrdiff_t stride;
  int height;  // At least kBlock, as is the width.
  int width;
  Grid grid;
  // How much of a camera's noise is left at this level: 1 at full size, and less above.
  float noise;
};

// Sums over a block at its offset, of x and y, the central differences of both pictures added
// together, of t, the current picture less the previous one, and of their products.
enum Sum { kXX, kXY, kYY, kXT, kYT, kTT, kX, kY, kT, kSums };

// The outcome of the whole-pixel search. Flags are floats that are 0 or 1.
struct Matches {
  Flow offset;
  Flow expected;   // The best guess where the pictures say nothing.
  float* gain;     // The offset clearly fits better than no motion.
  float* vouched;  // The block of the coarser level clearly moves.
  float* lit;      // The search allowed for a change of light.
  std::int32_t* sums[kSums];
};

struct MatchTask {
  Level level;
  // The next coarser level's results, and the pitch of its grid.
  Flow parent;
  const float* parent_moving;
  const float* parent_lit;
  int parent_pitch;
  Flow earlier;       // This level's flow in the frame before, or null.
  int radius;         // Where the candidates fit badly, every offset up to this is tried.
  bool finds_gain;    // Once the camera is known to move, nothing reads `gain`.
  Offset* inherited;  // Room for a value a cell, as is the next.
  Offset* found;
  Matches out;
};

struct SmoothTask {
  Level level;
  Matches matches;
  const float* used;  // 1 in the cells of blocks, 0 in the others.
  int rounds;
  float pull;  // How strongly neighbours draw each other's flow.
  // Whether to find out if the camera is still, and if it is, to hold still all that may be.
  bool may_hold;
  Flow out;
  float* moving;  // Set to 1 where a block clearly moves, and elsewhere 0.
  float* lit;     // Set to 1 where the light may have changed, and elsewhere 0.
  float* scratch[11];
};

}  // namespace kinetrace::kernels
