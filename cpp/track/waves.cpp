#include "track/waves.hpp"

namespace kinetrace::track {
namespace {

constexpr int kSwarm = 5;
// A box with this many times the area of a wave is not one of its kind.
constexpr float kDwarfs = 8;
// How long a swarm is remembered, and how many of its waves.
constexpr double kWaveSeconds = 10;
constexpr std::size_t kMostWaves = 256;

// Water is seen at a slant, so the reach is shorter up and down.
bool is_near(const Box& box, const Box& other, float reach) {
  const Box around{box.left - reach, box.top - reach / 2, box.right + reach,
                   box.bottom + reach / 2};
  return intersection(around, other) > 0;
}

}  // namespace

bool is_in_swarm(const Box& box, std::span<const Box> others, float reach) {
  const auto is_beside = [&](const Box& other) { return is_near(box, other, reach); };
  return std::ranges::count_if(others, is_beside) >= kSwarm;
}

bool Waves::include(const Box& box, std::span<const Box> wavelike, float reach) {
  const auto is_alike = [&](const Box& other) {
    return is_near(box, other, reach) && kDwarfs * other.area() > box.area();
  };
  if (std::ranges::count_if(wavelike, is_alike) < kSwarm) {
    return std::ranges::count_if(seen_, is_alike, &Wave::box) >= kSwarm;
  }
  seen_.push_back({box});
  if (seen_.size() > kMostWaves) seen_.pop_front();
  return true;
}

void Waves::wait(double seconds) {
  for (Wave& wave : seen_) wave.age += seconds;
  std::erase_if(seen_, [](const Wave& wave) { return wave.age > kWaveSeconds; });
}

}  // namespace kinetrace::track
