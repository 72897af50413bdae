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
// In quarters, the weight of a SAD for which the block's brightness was matched to the other's. It
// is over 1 because, while the light is steady, brightness helps to tell the right match.
constexpr int kRelit = 5;
// Light is allowed for in whole grey levels, which can leave this much in a SAD.
constexpr int kRounding = kBlock * kBlock / 2;
// The most grey levels that a change of light is taken to have pushed past black or white.
constexpr int kMostClipped = 20;

int least(int a, int b) { return a < b ? a : b; }
int most(int a, int b) { return a > b ? a : b; }
bool operator==(Offset a, Offset b) { return load<int>(&a) == load<int>(&b); }
bool apart(Offset a, Offset b) {
  return (unsigned(a.x - b.x + 1) > 2) | (unsigned(a.y - b.y + 1) > 2);
}
Offset offset(int x, int y) { return {std::int16_t(x), std::int16_t(y)}; }

// Four offsets, one to a lane.
using Offsets = std::int32_t __attribute__((vector_size(16)));

// How many of them are apart from `v`.
int count_apart(Offset v, Offsets others) {
  using Halves = std::uint16_t __attribute__((vector_size(16)));
  const Offsets far = Offsets(Halves(Offsets{} + load<int>(&v)) - Halves(others) + 1 > 2) != 0;
  return -(far[0] + far[1] + far[2] + far[3]);
}

Offset rounded(float x, float y) {
  // Adding and taking away 1.5 * 2^23 rounds a float to the nearest whole number, ties to even.
  constexpr float kShift = 12582912.0f;
  return offset(int(x + kShift - kShift), int(y + kShift - kShift));
}

// How well a block matches at one offset, once it is made `light` grey levels brighter.
struct Fit {
  int sad;
  int light;
};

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

  // What counts as a fair match: five eighths of the SAD of the block against itself a pixel off.
  int fair() const { return block_.sad(current_ + stride_ + 1) * 5 / 8 + floor_; }

  // Where the light may have changed, the block is also tried at its match's mean brightness. That
  // takes out a gain too, but for its small effect on the contrast within the block.
  // Content that has just come into view is taken to match fairly.
  Fit fit(Offset v, bool lit) const {
    if (!inside(v)) return {fair(), 0};
    const int plain = sad_inside(v);
    if (!lit) return {plain, 0};
    const int light = (block_.excess(source(v)) + kBlock * kBlock / 2) >> 6;
    const int relit = (block_.relit(light).sad(source(v)) + floor_) * kRelit / 4;
    return relit < plain ? Fit{relit, light} : Fit{plain, 0};
  }

  // Whether `v` fits better than no motion does in any light. Less is asked if the parent moves.
  bool beats_rest(Offset v, bool vouched) const {
    const int rest = fit({0, 0}, true).sad - (vouched ? 0 : kRounding);
    return sad_inside(v) * (vouched ? kJump : kScan) < rest * kExpected;
  }

  void relight(int light) { block_ = block_.relit(light); }

  // Whether the block touches black or white, and has only grown a little brighter or darker. The
  // rim of a clipped area then shifts just as if it moved.
  bool washed_out() const {
    const int excess = __builtin_abs(block_.excess(previous_));
    const int most_sad = least(excess + excess / 8, kBlock * kBlock * kMostClipped);
    if (excess == 0 || block_.sad(previous_) > most_sad) {
      return false;
    }
    std::uint8_t darkest = 255, brightest = 0, change = 0;
    for (int y = 0; y < kBlock; ++y) {
      for (int x = 0; x < kBlock; ++x) {
        const std::uint8_t a = current_[y * stride_ + x], b = previous_[y * stride_ + x];
        const std::uint8_t low = a < b ? a : b, high = a < b ? b : a, gap = high - low;
        darkest = low < darkest ? low : darkest;
        brightest = high > brightest ? high : brightest;
        change = gap > change ? gap : change;
      }
    }
    return change <= kMostClipped && (darkest == 0 || brightest == 255);
  }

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

  BlockSums sums(Offset v) const { return block_sums(current_, source(v), stride_); }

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
template <bool kLit>
Offset search(const MatchTask& task, int row, int column) {
  const Grid& grid = task.level.grid;
  Site site(task.level, row, column);
  const auto inherited = [&](int r, int c) {
    return task.inherited[r / 2 * task.parent_pitch + c / 2];
  };
  const Offset expected = inherited(row, column);
  const Fit first = site.fit(expected, kLit);
  if (site.negligible(first.sad)) return expected;
  Choice best{expected, first.sad * kExpected};
  const auto jump = [&](Offset v) {
    if (apart(v, expected)) best.consider(v, site.fit(v, kLit).sad * kJump);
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
  int weight = apart(from, expected) ? kJump : kStep;
  const int light = !kLit || from == expected ? first.light : site.fit(from, kLit).light;
  if (light != 0) {
    site.relight(light);
    weight = weight * kRelit / 4;
  }
  const auto step = [&](int x, int y) {
    const Offset v = offset(from.x + x, from.y + y);
    best.consider(v, site.sad_inside(v) * weight);
  };
  step(-1, 0), step(1, 0), step(0, -1), step(0, 1);
  return best.offset;
}

// A block's own offset or a neighbour's, weighed by how many of the neighbours disagree with it.
template <bool kLit>
Offset agree(const Site& site, Offset own, Offsets around) {
  if (count_apart(own, around) == 0) return own;
  const auto cost = [&](Offset v) {
    return site.fit(v, kLit).sad * (kExpected + kDissent * count_apart(v, around));
  };
  Choice best{own, cost(own)};
  for (int i = 0; i < 4; ++i) {
    const int lane = around[i];
    const Offset v = load<Offset>(&lane);
    if (apart(v, own)) best.consider(v, cost(v));
  }
  return best.offset;
}

template <bool kLit>
void record(const MatchTask& task, const Site& site, int row, int column, Offset v) {
  const Matches& out = task.out;
  const int cell = row * task.level.grid.pitch + column;
  const int parent = row / 2 * task.parent_pitch + column / 2;
  const bool moved = !(v == Offset{0, 0}), vouched = task.parent_moving[parent] != 0;
  const bool washed_out = kLit && site.washed_out();
  const bool tells = !washed_out && site.inside(v);
  const bool jumped = !washed_out && apart(v, task.inherited[parent]);
  out.offset.x[cell] = v.x;
  out.offset.y[cell] = v.y;
  out.expected.x[cell] = jumped ? v.x : 2 * task.parent.x[parent];
  out.expected.y[cell] = jumped ? v.y : 2 * task.parent.y[parent];
  out.gain[cell] = task.finds_gain && moved && tells && site.beats_rest(v, vouched);
  out.vouched[cell] = vouched && !washed_out;
  out.lit[cell] = kLit;
  const BlockSums sums = tells ? site.sums(v) : BlockSums{};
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
  // Allowing for light nearly doubles the work, so it is done only where the parent calls for it.
  const auto lit = [&](int row, int column) {
    return task.parent_lit[row / 2 * task.parent_pitch + column / 2] != 0;
  };
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) {
      task.found[row * grid.pitch + column] =
          lit(row, column) ? search<true>(task, row, column) : search<false>(task, row, column);
    }
  }
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) {
      const Offset* own = task.found + row * grid.pitch + column;
      // At an edge, the block stands in for the neighbour that it lacks.
      const auto at = [&](bool exists, int step) { return load<int>(own + (exists ? step : 0)); };
      const Offsets around{at(column > 0, -1), at(column + 1 < grid.columns, 1),
                           at(row > 0, -grid.pitch), at(row + 1 < grid.rows, grid.pitch)};
      const Site site(task.level, row, column);
      if (lit(row, column)) {
        record<true>(task, site, row, column, agree<true>(site, *own, around));
      } else {
        record<false>(task, site, row, column, agree<false>(site, *own, around));
      }
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
