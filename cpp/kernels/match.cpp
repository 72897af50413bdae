// The whole-pixel half of the block search. No block's choice depends on one made in the same pass.
#include "kernels/block.hpp"
#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

// A block that reaches further than this outside the previous picture has nothing to compare with.
constexpr int kSlack = 4;
// Times the level's noise, this is added to every SAD, so that faint differences decide nothing.
constexpr int kFloor = 64;
// The weights of a SAD. The further an offset is from what is expected, the better it has to fit,
// and as these are factors, the margin grows with the noise.
constexpr int kExpected = 16;
constexpr int kStep = 18;
constexpr int kJump = 20;
constexpr int kScan = 24;
constexpr int kDissent = 2;  // Added for each neighbour that disagrees.

int least(int a, int b) { return a < b ? a : b; }
int most(int a, int b) { return a > b ? a : b; }
bool operator==(Offset a, Offset b) { return load<int>(&a) == load<int>(&b); }
bool apart(Offset a, Offset b) {
  return (unsigned(a.x - b.x + 1) > 2) | (unsigned(a.y - b.y + 1) > 2);
}
Offset offset(int x, int y) { return {std::int16_t(x), std::int16_t(y)}; }

Offset rounded(float x, float y) {
  // Adding and taking away 1.5 * 2^23 rounds a float to the nearest whole number, ties to even.
  constexpr float kShift = 12582912.0f;
  return offset(int(x + kShift - kShift), int(y + kShift - kShift));
}

// One block of the current picture. The last in a row or column overlaps the one before it.
class Site {
 public:
  Site(const Level& level, int row, int column)
      : stride_(level.stride),
        floor_(int(kFloor * level.noise)),
        x_(least(column * kBlock, level.width - kBlock)),
        y_(least(row * kBlock, level.height - kBlock)),
        last_x_(level.width - kBlock),
        last_y_(level.height - kBlock),
        current_(level.current + y_ * stride_ + x_),
        previous_(level.previous + y_ * stride_ + x_),
        block_(current_, stride_) {}

  bool inside(Offset v) const {
    return (unsigned(x_ - v.x + kSlack) <= unsigned(last_x_ + 2 * kSlack)) &
           (unsigned(y_ - v.y + kSlack) <= unsigned(last_y_ + 2 * kSlack));
  }

  int sad_inside(Offset v) const { return block_.sad(source(v)) + floor_; }

  bool negligible(int sad) const { return sad <= 2 * floor_; }

  // What counts as a fair match: half the SAD of the block against itself a pixel off.
  int fair() const { return block_.sad(current_ + stride_ + 1) / 2 + floor_; }

  // Content that has just come into view is taken to match fairly.
  int sad(Offset v) const { return inside(v) ? sad_inside(v) : fair(); }

  // The first offset inside, in row order, with the least SAD of all those up to `radius`.
  Offset scan(int radius) const {
    const int left = most(-radius, x_ - last_x_ - kSlack), right = least(radius, x_ + kSlack);
    const int top = most(-radius, y_ - last_y_ - kSlack), bottom = least(radius, y_ + kSlack);
    int best = 1 << 30;
    for (int y = top; y <= bottom; ++y) {
      for (int x = left; x <= right; ++x) {
        best = least(best,
                     block_.sad(previous_ - y * stride_ - x) << 16 | (y - top) << 8 | (x - left));
      }
    }
    return offset(left + (best & 255), top + (best >> 8 & 255));
  }

  BlockSums sums(Offset v) const {
    return inside(v) ? block_sums(current_, source(v), stride_) : BlockSums{};
  }

 private:
  const std::uint8_t* source(Offset v) const { return previous_ - v.y * stride_ - v.x; }

  std::ptrdiff_t stride_;
  int floor_, x_, y_, last_x_, last_y_;
  const std::uint8_t *current_, *previous_;
  Block block_;
};

struct Choice {
  Offset offset;
  int cost;

  void consider(Offset other, int other_cost) {
    const bool better = other_cost < cost;
    offset = better ? other : offset;
    cost = better ? other_cost : cost;
  }
};

// The best of the candidates from the coarser level, the frame before and the scan, or a step on.
Offset search(const MatchTask& task, int row, int column) {
  const Grid& grid = task.level.grid;
  const Site site(task.level, row, column);
  const auto inherited = [&](int r, int c) {
    return task.inherited[r / 2 * task.parent_pitch + c / 2];
  };
  const Offset expected = inherited(row, column);
  const int sad = site.sad(expected);
  if (site.negligible(sad)) return expected;
  Choice best{expected, sad * kExpected};
  const auto jump = [&](Offset v) {
    if (apart(v, expected)) best.consider(v, site.sad(v) * kJump);
  };
  // The other three parents that touch this block.
  const int other_row = most(0, least(row + row % 2 * 2 - 1, grid.rows - 1));
  const int other_column = most(0, least(column + column % 2 * 2 - 1, grid.columns - 1));
  jump(inherited(row, other_column));
  jump(inherited(other_row, column));
  jump(inherited(other_row, other_column));
  jump({0, 0});
  if (task.earlier.x != nullptr) {
    const int cell = row * grid.pitch + column;
    const Offset v = rounded(task.earlier.x[cell], task.earlier.y[cell]);
    // One that points outside could never be proved wrong, and would stay for ever.
    if (site.inside(v)) jump(v);
  }
  if (task.radius > 0 && best.cost > site.fair() * kExpected) {
    const Offset v = site.scan(task.radius);
    best.consider(v, site.sad_inside(v) * kScan);
  }
  const Offset from = best.offset;
  if (!site.inside(from)) return from;
  const int weight = apart(from, expected) ? kJump : kStep;
  const auto step = [&](int x, int y) {
    const Offset v = offset(from.x + x, from.y + y);
    best.consider(v, site.sad_inside(v) * weight);
  };
  step(-1, 0), step(1, 0), step(0, -1), step(0, 1);
  return best.offset;
}

// A block's own offset or a neighbour's, weighed by how many of the neighbours disagree with it.
Offset agree(const Site& site, Offset own, const Offset (&around)[4]) {
  const auto dissent = [&](Offset v) {
    return apart(v, around[0]) + apart(v, around[1]) + apart(v, around[2]) + apart(v, around[3]);
  };
  if (dissent(own) == 0) return own;
  const auto cost = [&](Offset v) { return site.sad(v) * (kExpected + kDissent * dissent(v)); };
  Choice best{own, cost(own)};
  for (const Offset v : around) {
    if (apart(v, own)) best.consider(v, cost(v));
  }
  return best.offset;
}

void record(const MatchTask& task, const Site& site, int row, int column, Offset v) {
  const Matches& out = task.out;
  const int cell = row * task.level.grid.pitch + column;
  const int parent = row / 2 * task.parent_pitch + column / 2;
  const bool jumped = apart(v, task.inherited[parent]);
  out.offset.x[cell] = v.x;
  out.offset.y[cell] = v.y;
  out.expected.x[cell] = jumped ? v.x : 2 * task.parent.x[parent];
  out.expected.y[cell] = jumped ? v.y : 2 * task.parent.y[parent];
  out.gain[cell] = !(v == Offset{0, 0}) && site.inside(v) &&
                   site.sad_inside(v) * kScan < site.sad_inside({0, 0}) * kExpected;
  out.vouched[cell] = task.parent_moving[parent];
  const BlockSums sums = site.sums(v);
#pragma GCC unroll 9
  for (int i = 0; i < kSums; ++i) out.sums[i][cell] = sums.value[i];
}

}  // namespace

void match_blocks(const MatchTask& given) {
  const MatchTask task = given;  // A copy, which the compiler knows that no store can change.
  const Grid grid = task.level.grid;
  for (int i = 0; i < (grid.rows + 1) / 2 * task.parent_pitch; ++i) {
    task.inherited[i] = rounded(2 * task.parent.x[i], 2 * task.parent.y[i]);
  }
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) {
      task.found[row * grid.pitch + column] = search(task, row, column);
    }
  }
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) {
      const Offset* own = task.found + row * grid.pitch + column;
      // At an edge, the block stands in for the neighbour that it lacks.
      const Offset around[4] = {own[column > 0 ? -1 : 0], own[column + 1 < grid.columns ? 1 : 0],
                                own[row > 0 ? -grid.pitch : 0],
                                own[row + 1 < grid.rows ? grid.pitch : 0]};
      const Site site(task.level, row, column);
      record(task, site, row, column, agree(site, *own, around));
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
