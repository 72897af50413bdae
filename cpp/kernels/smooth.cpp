// The block search's smoothing, in which each block counts for as much as its pictures tell.
#include "kernels/evidence.hpp"
#include "kernels/target.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

// Neighbours whose flows are `gap` pixels apart pull with the weight strength / (kSoftness + gap).
constexpr float kSoftness = 0.4f;
constexpr float kInertia = 0.125f;
constexpr int kBand = 128 * kMostGroup;

Floats at(const float* plane, int cell) { return load<Floats>(plane + cell); }
Floats magnitude(Floats v) { return Floats(Ints(v) & 0x7fffffff); }

// The pull between each cell and the next across and down, which weakens as their flows part.
void link(const SmoothTask& task, int first, int end) {
  for (int i = first; i < end; i += kGroup) {
    const Floats x = at(task.flow.x, i), y = at(task.flow.y, i);
    const auto pull = [&](int other, Floats exists) {
      const Floats gap =
          magnitude(x - at(task.flow.x, other)) + magnitude(y - at(task.flow.y, other));
      return task.pull * exists / (kSoftness + gap);
    };
    const int below = i + task.grid.columns;
    store(task.across + i, pull(i + 1, at(task.inner, i)));
    store(task.down + i, pull(below, at(task.used, below)));
  }
}

void relax(const SmoothTask& task, Flow from, const float* free, Flow to, int first, int end) {
  const Equations& e = task.equations;
  const int columns = task.grid.columns;
  for (int i = first; i < end; i += kGroup) {
    const Floats left = at(task.across, i - 1), right = at(task.across, i);
    const Floats above = at(task.down, i - columns), below = at(task.down, i);
    const auto pulled = [&](const float* v) {
      return left * at(v, i - 1) + right * at(v, i + 1) + above * at(v, i - columns) +
             below * at(v, i + columns) + kInertia * at(v, i);
    };
    const Floats total = left + right + above + below + kInertia;
    const Pair v = solve(at(e.a, i) + total, at(e.b, i), at(e.c, i) + total,
                         at(e.x, i) + pulled(from.x), at(e.y, i) + pulled(from.y));
    store(to.x + i, v.x * at(free, i)), store(to.y + i, v.y * at(free, i));
  }
}

}  // namespace

[[gnu::flatten]] void smooth_flow(const SmoothTask& given) {
  const SmoothTask task = given;  // A copy, which the compiler knows that no store can change.
  const float* free = task.hold ? task.equations.unheld : task.used;
  for (int i = 0; task.hold && i < task.grid.cells; i += kGroup) {
    store(task.flow.x + i, at(task.flow.x, i) * at(free, i));
    store(task.flow.y + i, at(task.flow.y, i) * at(free, i));
  }
  // Each sweep follows over a row behind the one before, so that a band stays in the cache for all.
  const int cells = task.grid.cells, lag = (task.grid.columns / kGroup + 1) * kGroup,
            sweeps = 3 * task.rounds;
  for (int band = 0; band < cells + sweeps * lag; band += kBand) {
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      const int first = most(band - sweep * lag, 0), end = least(band + kBand - sweep * lag, cells);
      if (sweep % 3 == 0) link(task, first, end);
      if (sweep % 3 == 1) relax(task, task.flow, free, task.spare, first, end);
      if (sweep % 3 == 2) relax(task, task.spare, free, task.flow, first, end);
    }
  }
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
