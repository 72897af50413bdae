// The whole-pixel half of the block search. No block's choice depends on one made in the same pass,
// so a group of blocks goes through each step together, one to a lane. A step that none of them
// needs is skipped.
#include "kernels/evidence.hpp"
#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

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
// Pictures with fewer cells than this are in the cache already.
constexpr int kCachedCells = 4096;

static_assert(kMostGroup % kGroup == 0);

// An offset has x in the lower half of its lane, and y in the upper.
Ints offset(Ints x, Ints y) { return (x & 0xffff) | y << 16; }
Ints x_of(Ints v) { return v << 16 >> 16; }
Ints y_of(Ints v) { return v >> 16; }
Ints apart(Ints a, Ints b) { return Ints(Words(a) - Words(b) + 1 > 2) != 0; }
Ints all(int value) { return Ints{} + value; }

Ints rounded(Floats x, Floats y) {
  // Adding 1.5 * 2^23 leaves the nearest whole number in a float's lowest bits, ties to even.
  constexpr float kShift = 12582912.0f;
  return offset(Ints(x + kShift), Ints(y + kShift));
}

// How well a block matches at one offset, once it is made `light` grey levels brighter.
struct Fit {
  Ints sad;
  Ints light;
};

// kGroup cells of a grid, from `first` on.
struct Cells {
  Cells(const Grid& grid, int cell) : first(cell), column(cell % grid.columns + lanes()) {
    const Ints wraps =
        __builtin_convertvector((floats(column) + 0.5f) * (1.0f / grid.columns), Ints);
    row = first / grid.columns + wraps, column -= wraps * grid.columns;
    used = row < grid.rows;
  }

  Ints read(const std::int32_t* plane, int step = 0) const {
    return load<Ints>(plane + first + step);
  }
  Pair read(Flow flow) const {
    return {load<Floats>(flow.x + first), load<Floats>(flow.y + first)};
  }
  void write(auto* plane, auto values) const { store(plane + first, Ints(values) & used); }

  int first;
  Ints column, row, used;
};

// The blocks of the current picture in those cells. The last block in a row or column overlaps the
// one before it. Blocks of the last row stand in for unused cells.
class Group : public Cells {
 public:
  Group(const MatchTask& task, int cell)
      : Cells(task.grid, cell),
        lit(read(task.out.lit) & used),
        task_(task),
        floor_(int(kFloor * task.noise)),
        x_(least(column * kBlock, all(task.width - kBlock))),
        y_(least(row * kBlock, all(task.height - kBlock))),
        at_(y_ * task.stride + x_),
        own_(task.current, task.stride, at_) {}

  Ints lit;  // Allowing for light is more work, so it is done only where the parent calls for it.

  // The processor does not foresee reads that run along sixteen rows at once. GCC would drop a
  // call of a function that only prefetches.
  [[gnu::always_inline]] void prefetch_below() const {
    if (task_.grid.cells < kCachedCells) return;
    const std::ptrdiff_t at = at_[0] + kBlock * task_.stride;
    for (int y = 1; y <= kBlock; ++y) {
      for (int x = 0; x < kGroup * kBlock; x += kCacheLine) {
        __builtin_prefetch(task_.current + at + y * task_.stride + x, 0, 2);
        __builtin_prefetch(task_.previous + at + y * task_.stride + x, 0, 2);
      }
    }
  }

  Ints inside(Ints v) const {
    const Ints x = x_ - x_of(v), y = y_ - y_of(v);
    return (least(x, y) >= -kSlack) & (most(x - task_.width, y - task_.height) <= kSlack - kBlock);
  }

  // What the previous picture has at `v`, which must be inside where it is `wanted`.
  template <int kBorder = 0>
  Patches<kBlock, kBorder> source(Ints v, Ints wanted) const {
    return {task_.previous, task_.stride, place(v, wanted)};
  }
  Ints place(Ints v, Ints wanted) const {
    return at_ - ((y_of(v) * task_.stride + x_of(v)) & wanted);
  }

  Ints cost(const Blocks& source) const { return sad(own_.at(), source) + floor_; }

  Ints negligible(Ints sad) const { return sad <= 2 * floor_; }

  // What counts as a fair match: five eighths of the SAD of the block against itself a pixel off.
  [[gnu::noinline]] Ints fair() const { return (sad(own_.at(), own_.at(1, 1)) * 5 >> 3) + floor_; }

  // Where the light may have changed, the block is also tried at its match's mean brightness. That
  // takes out a gain too, but for its small effect on the contrast within the block.
  [[gnu::noinline]] Fit fit(const Blocks& source, Ints relights) const {
    const Ints plain = cost(source);
    if (!any(relights)) return {plain, Ints{}};
    const Ints light = (total(source) - total(own_.at()) + kBlock * kBlock / 2) >> 6;
    const Ints relit = (sad(Relit(own_.at(), light), source) + floor_) * kRelit >> 2;
    const Ints better = relights & (relit < plain);
    return {better ? relit : plain, light & better};
  }

  // Content that has just come into view is taken to match fairly.
  Ints or_fair(Ints sad, Ints outside) const {
    return any(outside) ? (outside ? fair() : sad) : sad;
  }

  [[gnu::noinline]] Ints sad_at(Ints v, Ints wanted) const {
    const Ints seen = wanted & inside(v);
    return or_fair(fit(source(v, seen).at(), lit & seen).sad, wanted & ~seen);
  }

  // The SADs, at `light`, of the offsets one less and one more in x, and then in y.
  void steps(const Windows& source, Ints light, Ints* sads) const {
    const auto compare = [&](const auto& own) {
      sads[0] = sad(own, source.at(1, 0)) + floor_, sads[1] = sad(own, source.at(-1, 0)) + floor_;
      sads[2] = sad(own, source.at(0, 1)) + floor_, sads[3] = sad(own, source.at(0, -1)) + floor_;
    };
    any(light != 0) ? compare(Relit(own_.at(), light)) : compare(own_.at());
  }

  // Whether the block touches black or white, and has only grown a little brighter or darker than
  // it is in `rest`. The rim of a clipped area then shifts just as if it moved.
  [[gnu::noinline]] Ints washed_out(const Blocks& rest) const {
    const Ints change = total(rest) - total(own_.at()), excess = most(change, -change);
    const Ints one_way = lit & (excess != 0) & (sad(own_.at(), rest) <= excess + (excess >> 3));
    if (!any(one_way)) return one_way;
    Ints clipped[2], jumps[2];
    for (int half = 0; half < 2; ++half) {
      Bytes darkest = ~Bytes{}, brightest{}, gap{};
      for (int y = 0; y < kBlock; ++y) {
        const Bytes a = own_.at().row(half, y), b = rest.row(half, y);
        darkest = least(darkest, least(a, b)), brightest = most(brightest, most(a, b));
        gap = most(gap, most(a, b) - least(a, b));
      }
      const auto anywhere = [](auto mask) { return Ints(Longs(mask) | Longs(mask) >> 32); };
      clipped[half] = anywhere((darkest == 0) | (brightest == 255));
      jumps[half] = anywhere(gap > kMostClipped);
    }
    return one_way & (joined(clipped[0], clipped[1]) != 0) & (joined(jumps[0], jumps[1]) == 0);
  }

  // For each block that is `wanted`, the first offset inside, in row order, with the least SAD of
  // all those up to the radius. Here the lanes hold one block, at different offsets in x.
  [[gnu::noinline]] Ints scan(Ints wanted, Ints& sads) const {
    const int radius = task_.radius, stride = task_.stride;
    const Ints left = most(all(-radius), x_ - (task_.width - kBlock + kSlack));
    const Ints top = most(all(-radius), y_ - (task_.height - kBlock + kSlack));
    const Ints right = least(all(radius), x_ + kSlack), bottom = least(all(radius), y_ + kSlack);
    Ints found{};
    for (unsigned rest = bits(wanted); rest != 0; rest &= rest - 1) {
      const int i = __builtin_ctz(rest), last_x = right[i] - left[i], last_y = bottom[i] - top[i];
      const Patches<kBlock, 0> own(task_.current, stride, all(at_[i]));
      Ints best = all(1 << 30);
      for (int start = 0; start <= last_x; start += kGroup) {
        const Ints x = least(start + lanes(), all(last_x));
        const Patches<kBlock + 2 * kMostRadius, 0> strips(
            task_.previous, stride, at_[i] - bottom[i] * stride - left[i] - x);
        for (int y = 0; y <= last_y; ++y) {
          best = least(best, sad(own.at(), strips.at(0, last_y - y)) << 16 | y << 8 | x);
        }
      }
      int lowest = best[0];
      for (int lane = 1; lane < kGroup; ++lane) lowest = least<int>(lowest, best[lane]);
      found = lanes() == i ? all(lowest) : found;
    }
    sads = (found >> 16) + floor_;
    return offset(left + (found & 255), top + (found >> 8 & 255));
  }

  BlockSums sums(const Windows& source) const { return block_sums(own_, source); }

 private:
  const MatchTask& task_;
  int floor_;
  Ints x_, y_, at_;
  Windows own_;
};

struct Choice {
  Ints offset;
  Ints cost;

  void consider(Ints other, Ints other_cost, Ints wanted) {
    const Ints better = wanted & (other_cost < cost);
    offset = better ? other : offset;
    cost = better ? other_cost : cost;
  }

  // Considers, in order and once each, the candidates that are apart from `base`. In each round,
  // every block takes the first that it has left.
  template <int kCount>
  void consider_apart(const Ints (&given)[kCount], Ints base, Ints wanted, const auto& cost_of) {
    Ints candidates[kCount];
    for (int i = 0; i < kCount; ++i)
      candidates[i] = wanted & apart(given[i], base) ? given[i] : base;
    for (;;) {
      Ints next = candidates[kCount - 1];
      for (int i = kCount - 2; i >= 0; --i) next = candidates[i] != base ? candidates[i] : next;
      const Ints left = next != base;
      if (!any(left)) return;
      consider(next, cost_of(next, left), left);
      for (Ints& candidate : candidates) candidate = candidate == next ? base : candidate;
    }
  }
};

// Gives each block its parent's findings, in the planes that its own will take.
void inherit(const MatchTask& task) {
  const Grid& grid = task.grid;
  const Findings &parent = task.parent, &out = task.out;
  const bool top = parent.lit == nullptr;
  // A row runs over into the next, which is written after it.
  for (int row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; column += kGroup) {
      const auto above = [&](const auto* plane) {
        return top ? Ints{}
                   : doubled(load<Ints>(plane + row / 2 * task.parent_columns + column / 2), 0);
      };
      const int cell = row * grid.columns + column;
      const Ints used = column + lanes() < grid.columns;
      const Floats x = 2 * Floats(above(parent.flow.x) & used),
                   y = 2 * Floats(above(parent.flow.y) & used);
      store(out.flow.x + cell, x), store(out.flow.y + cell, y);
      store(out.moving + cell, above(parent.moving));
      store(out.lit + cell, top ? used : above(parent.lit));
      store(task.inherited + cell, rounded(x, y));
    }
  }
}

// The best of the candidates from the coarser level, the frame before and the scan, or a step on.
Ints search(const MatchTask& task, const Group& group) {
  const Grid& grid = task.grid;
  const Ints expected = group.read(task.inherited);
  Ints seen = group.used & group.inside(expected);
  Windows source = group.source<1>(expected, seen);
  Fit fit = group.fit(source.at(), group.lit & seen);
  const Ints first = group.or_fair(fit.sad, group.used & ~seen);
  const Ints unsettled = group.used & ~group.negligible(first);
  if (!any(unsettled)) return expected;
  Choice best{expected, first * kExpected};

  // The other three parents that touch this block are those of its neighbours on one side.
  const Ints left = ((group.column & 1) == 0) & (group.column > 0);
  const Ints right = ((group.column & 1) != 0) & (group.column + 1 < grid.columns);
  const Ints up = ((group.row & 1) == 0) & (group.row > 0);
  const Ints down = ((group.row & 1) != 0) & (group.row + 1 < grid.rows);
  const auto at = [&](int step) { return group.read(task.inherited, step); };
  const auto beside = [&](int step) {
    return left ? at(step - 1) : right ? at(step + 1) : at(step);
  };
  const auto vertical = [&](const auto& of) {
    return up ? of(-grid.columns) : down ? of(grid.columns) : of(0);
  };
  Ints earlier = expected;
  if (task.earlier.x != nullptr) {
    const Pair flow = group.read(task.earlier);
    const Ints v = rounded(flow.x, flow.y);
    // One that points outside could never be proved wrong, and would stay for ever.
    earlier = group.inside(v) ? v : expected;
  }
  best.consider_apart({beside(0), vertical(at), vertical(beside), Ints{}, earlier}, expected,
                      unsettled,
                      [&](Ints v, Ints wanted) { return group.sad_at(v, wanted) * kJump; });
  if (task.radius > 0) {
    Ints sads;
    const Ints poor = unsettled & (best.cost > group.fair() * kExpected),
               v = group.scan(poor, sads);
    best.consider(v, sads * kScan, poor);
  }

  const Ints from = best.offset;
  seen = unsettled & group.inside(from);
  if (any(seen & (from != expected))) {
    source.read(task.previous, task.stride, group.place(from, seen));
    fit = group.fit(source.at(), group.lit & seen);
  }
  Ints weight = apart(from, expected) ? all(kJump) : all(kStep), sads[4];
  weight = fit.light != 0 ? weight * kRelit >> 2 : weight;
  group.steps(source, fit.light, sads);
  constexpr int kSteps[] = {0xffff, 1, -0x10000, 0x10000};
  for (int i = 0; i < 4; ++i) {
    best.consider(Ints(Words(from) + Words(all(kSteps[i]))), sads[i] * weight, seen);
  }
  return best.offset;
}

// A block's own offset or a neighbour's, weighed by how many of the neighbours disagree with it.
Ints agree(const MatchTask& task, const Group& group) {
  const Grid& grid = task.grid;
  const Ints own = group.read(task.found);
  // At an edge, the block stands in for the neighbour that it lacks.
  const auto at = [&](Ints exists, int step) {
    return exists ? group.read(task.found, step) : own;
  };
  const Ints around[] = {at(group.column > 0, -1), at(group.column + 1 < grid.columns, 1),
                         at(group.row > 0, -grid.columns),
                         at(group.row + 1 < grid.rows, grid.columns)};
  const auto dissent = [&](Ints v) {
    return -(apart(v, around[0]) + apart(v, around[1]) + apart(v, around[2]) + apart(v, around[3]));
  };
  const auto cost = [&](Ints v, Ints wanted) {
    return group.sad_at(v, wanted) * (kExpected + kDissent * dissent(v));
  };
  const Ints disputed = group.used & (dissent(own) != 0);
  if (!any(disputed)) return own;
  Choice best{own, cost(own, disputed)};
  best.consider_apart(around, own, disputed, cost);
  return best.offset;
}

// Writes what the pictures say of blocks that match at `v`, and counts their votes.
void record(const MatchTask& task, const Group& group, Ints v, Ints& moving_votes,
            Ints& still_votes) {
  const Ints seen = group.used & group.inside(v), vouched = group.read(task.out.moving);
  const Windows source = group.source<1>(v, seen);
  const Ints moved = task.finds_gain ? seen & (v != 0) : Ints{};
  Ints washed_out{}, gain{};
  if (any(moved | group.lit)) {
    const auto rest = group.source(Ints{}, Ints{});
    if (any(group.lit)) washed_out = group.washed_out(rest.at());
    if (any(moved)) {
      // `v` must fit better than no motion does in any light. Less is asked if the parent moves.
      const Ints at_rest = group.fit(rest.at(), moved).sad - (~vouched & kRounding);
      const Ints weight = vouched ? all(kJump) : all(kScan);
      gain = moved & ~washed_out & (group.cost(source.at()) * weight < at_rest * kExpected);
    }
  }
  BlockSums sums = group.sums(source);
  for (Ints& sum : sums.value) sum &= seen & ~washed_out;
  const Pair whole{floats(x_of(v)), floats(y_of(v))}, inherited = group.read(task.out.flow);
  const Evidence e = weigh(sums, whole, group.lit, task.noise);
  const Ints moving = e.moving | gain, still = e.sharp & ~moving;
  moving_votes -= moving, still_votes -= still;

  // Where the pictures say nothing, the best guess is the parent's flow, unless the block left it.
  const Ints jumped = ~washed_out & apart(v, group.read(task.inherited));
  const Pair start = solve(e.a + 1, e.b, e.c + 1, e.x + (jumped ? whole.x : inherited.x),
                           e.y + (jumped ? whole.y : inherited.y));
  const Equations& to = task.equations;
  group.write(to.a, e.a), group.write(to.b, e.b), group.write(to.c, e.c);
  group.write(to.x, e.x), group.write(to.y, e.y);
  group.write(to.unheld, floats(-(moving | (vouched & ~washed_out & ~still))));
  group.write(task.out.flow.x, start.x), group.write(task.out.flow.y, start.y);
  group.write(task.out.moving, moving), group.write(task.out.lit, e.lit);
}

}  // namespace

Votes match_blocks(const MatchTask& given) {
  const MatchTask task = given;  // A copy, which the compiler knows that no store can change.
  const int cells = task.grid.rows * task.grid.columns;
  inherit(task);
  Ints moving{}, still{};
  // The second pass follows as soon as the row below is found, while the pixels are in the cache.
  const int lag = (task.grid.columns / kGroup + 2) * kGroup;
  for (int first = 0; first < cells + lag; first += kGroup) {
    if (first < cells) {
      const Group group(task, first);
      group.prefetch_below();
      group.write(task.found, search(task, group));
    }
    if (first >= lag) {
      const Group group(task, first - lag);
      record(task, group, agree(task, group), moving, still);
    }
  }
  Votes votes{};
  for (int i = 0; i < kGroup; ++i) votes.moving += moving[i], votes.still += still[i];
  return votes;
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
