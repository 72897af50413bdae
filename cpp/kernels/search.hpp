// What the block search's kernels work on: one level of the pyramid, for one pair of frames.
// python/kinetrace/reference/search.py states the same arithmetic in NumPy.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/blocks.hpp"

namespace kinetrace::kernels {

// A block that reaches further than this outside the previous picture has nothing to compare with.
constexpr int kSlack = 4;
// Pixels up to kPadding outside a picture may be read. Those that count, which are up to kReach
// outside it or outside its one block, repeat its edge.
constexpr int kPadding = 16, kReach = kSlack + 1;

// The widest target works on this many cells at once.
constexpr int kMostGroup = 16;
constexpr int kMostRadius = 6;

// Blocks in row order. There is over a row of unused cells before the first and after the last, so
// that every block's neighbours can be read.
struct Grid {
  int rows;
  int columns;
  int cells;  // rows * columns, rounded up to a multiple of kMostGroup
};

// How far each block's content moved, in the level's pixels. Unused cells are zero.
struct Flow {
  float* x;
  float* y;
};

// What a level finds. Flags are -1 or 0.
struct Findings {
  Flow flow;
  std::int32_t* moving;  // The block clearly moves.
  std::int32_t* lit;     // The light may have changed.
};

// What the pictures say of each block's flow v: it should make [a b; b c] v equal (x, y).
struct Equations {
  float *a, *b, *c, *x, *y;
  float* unheld;  // 1 where the block may move though the camera is still, and elsewhere 0.
};

struct MatchTask {
  const std::uint8_t* current;
  const std::uint8_t* previous;
  int stride;
  int height;  // At least kBlock, as is the width.
  int width;
  Grid grid;
  // How much of a camera's noise is left at this level: 1 at full size, and less above.
  float noise;
  // The next coarser level's findings, and the columns of its grid. At the top level they are null.
  Findings parent;
  int parent_columns;
  Flow earlier;             // This level's flow in the frame before, or null.
  int radius;               // Where the candidates fit badly, every offset up to this is tried.
  bool finds_gain;          // Once the camera is known to move, nothing reads `moving`.
  std::int32_t* inherited;  // Room for a value a cell, as is the next.
  std::int32_t* found;
  Findings out;  // The flow is a first guess, for smoothing to start from.
  Equations equations;
};

// How many blocks clearly move, and how many clearly do not.
struct Votes {
  int moving;
  int still;
};

struct SmoothTask {
  Grid grid;
  Equations equations;
  const float* used;   // 1 in the cells of blocks, 0 in the others.
  const float* inner;  // The same, but 0 in the last column.
  int rounds;
  float pull;  // How strongly neighbours draw each other's flow.
  bool hold;   // Whether to hold still all that may be.
  Flow flow;
  Flow spare;  // Room for a value a cell, as are the next.
  float* across;
  float* down;
};

}  // namespace kinetrace::kernels
