#include <algorithm>
#include <cmath>
#include <numeric>

#include "describe/tubes.hpp"

namespace kinetrace::describe {
namespace {

// In pixels a step. Slower blocks are left out unless there are no others, and faster ones count
// as no more than the fastest.
constexpr float kSlowest[] = {0.2f, 0.02f};
constexpr float kFastest = 4;

}  // namespace

std::vector<Seed> pick_seeds(const Scene& scene, int count) {
  const int rows = scene.rows(), columns = scene.columns();
  std::vector<float> speeds(columns);
  std::vector<Seed> seeds;
  for (const float slowest : kSlowest) {
    // Fills `speeds` for a row of blocks. Their sum is exact, so its order does not matter.
    const auto measure = [&](int step, int row) {
      const Scene::Row motion = scene.row(step, row);
      for (int column = 0; column < columns; ++column) {
        const Velocity v = motion.own(column);
        const float speed = std::min(std::sqrt(v.x * v.x + v.y * v.y), kFastest);
        speeds[column] = speed >= slowest ? speed : 0;
      }
      return std::reduce(speeds.begin(), speeds.end(), 0.0,
                         [](double a, double b) { return a + b; });
    };
    std::vector<double> sums;
    for (int step = 0; step < scene.steps(); ++step) {
      for (int row = 0; row < rows; ++row) {
        sums.push_back(scene.repeats(step) ? double{sums.end()[-rows]} : measure(step, row));
      }
    }
    const double total = std::reduce(sums.begin(), sums.end());
    const auto is_due = [&](double running) {
      return std::ssize(seeds) < count && (seeds.size() + 0.5) * total < running * count;
    };
    double before = 0;
    for (std::ptrdiff_t i = 0; i < std::ssize(sums); before += sums[i++]) {
      if (!is_due(before + sums[i])) continue;
      const int step = i / rows, row = i % rows;
      measure(step, row);
      double running = before;
      for (int column = 0; column < columns && is_due(before + sums[i]); ++column) {
        for (running += speeds[column]; is_due(running);) seeds.push_back({step, row, column});
      }
    }
    if (total > 0) break;
  }
  return seeds;
}

}  // namespace kinetrace::describe
