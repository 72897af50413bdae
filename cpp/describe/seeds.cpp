#include <algorithm>
#include <cmath>

#include "describe/tubes.hpp"

namespace kinetrace::describe {
namespace {

// In pixels a step. Slower blocks are left out unless there are no others, and faster ones count
// as no more than the fastest.
constexpr float kSlowest[] = {0.2f, 0.02f};
constexpr float kFastest = 4;

}  // namespace

std::vector<Seed> pick_seeds(const Scene& scene, int count) {
  std::vector<float> speeds(std::size_t{1} * scene.steps() * scene.rows() * scene.columns());
  float* next = speeds.data();
  for (int step = 0; step < scene.steps(); ++step) {
    for (int row = 0; row < scene.rows(); ++row) {
      const Scene::Row motion = scene.row(step, row);
      for (int column = 0; column < scene.columns(); ++column) {
        const Velocity v = motion.own(column);
        *next++ = std::min(std::sqrt(v.x * v.x + v.y * v.y), kFastest);
      }
    }
  }
  std::vector<Seed> seeds;
  for (const float slowest : kSlowest) {
    double total = 0, running = 0;
    for (const float speed : speeds) total += speed >= slowest ? speed : 0;
    if (total == 0) continue;
    const std::ptrdiff_t blocks = std::ptrdiff_t{scene.rows()} * scene.columns();
    for (std::ptrdiff_t i = 0; i < std::ssize(speeds); ++i) {
      running += speeds[i] >= slowest ? speeds[i] : 0;
      while (std::ssize(seeds) < count && (seeds.size() + 0.5) * total < running * count) {
        seeds.push_back({static_cast<int>(i / blocks),
                         static_cast<int>(i % blocks / scene.columns()),
                         static_cast<int>(i % scene.columns())});
      }
    }
    break;
  }
  return seeds;
}

}  // namespace kinetrace::describe
