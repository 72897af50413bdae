#include "motion/level.hpp"

#include <algorithm>

#include "kernels/kernels.hpp"

namespace kinetrace::motion {
namespace {

struct Settings {
  float noise;
  int radius;
  int rounds;
  float pull;
  // Coarser blocks are too few to tell a moving camera from a large moving thing.
  bool judges_camera;
};

// By level. The last serves for all above it.
constexpr Settings kSettings[] = {
    {1.0f, 0, 3, 24, true}, {0.5f, 0, 4, 7, true}, {0.25f, 6, 8, 7, true}, {0.25f, 4, 8, 7, false}};

// Adding and taking away 1.5 * 2^23 units rounds to a whole unit, and leaves no negative zero.
constexpr float kWhole = 12582912.0f;

enum Planes {
  kUsed,
  kZero,
  kMoving,
  kLit,
  kFlowX,
  kFlowY,
  kOffsetX,
  kOffsetY,
  kExpectedX,
  kExpectedY,
  kGain,
  kVouched,
  kSearchedLit,
  kScratch,
  kPlanes = kScratch + std::extent_v<decltype(kernels::SmoothTask::scratch)>
};

}  // namespace

LevelSearch::LevelSearch(int level, int height, int width)
    : level_(level),
      grid_{count_blocks(height), count_blocks(width), count_blocks(width) + 1},
      cells_((grid_.rows + 2) * grid_.pitch),
      floats_(cells_ * kPlanes),
      sums_(cells_ * kernels::kSums),
      offsets_(cells_ * 2) {
  for (int row = 0; row < grid_.rows; ++row) {
    std::fill_n(plane(kUsed) + row * grid_.pitch, grid_.columns, 1.0f);
  }
}

kernels::Flow LevelSearch::flow() { return {plane(kFlowX), plane(kFlowY)}; }

void LevelSearch::run(Plane<const std::uint8_t> current, Plane<const std::uint8_t> previous,
                      LevelSearch* parent, LevelSearch* earlier) {
  const Settings& settings = kSettings[std::min<int>(level_, std::size(kSettings) - 1)];
  const kernels::Level level{current.data,
                             previous.data,
                             current.stride,
                             std::max(current.height, kBlock),
                             std::max(current.width, kBlock),
                             grid_,
                             settings.noise};
  kernels::Matches matches{{plane(kOffsetX), plane(kOffsetY)},
                           {plane(kExpectedX), plane(kExpectedY)},
                           plane(kGain),
                           plane(kVouched),
                           plane(kSearchedLit),
                           {}};
  for (int i = 0; i < kernels::kSums; ++i) matches.sums[i] = sums_.data() + i * cells_;

  const bool may_hold = settings.judges_camera && !(parent && parent->camera_moves_);
  const kernels::Table& kernel = kernels::active();
  kernel.match_blocks({
      .level = level,
      .parent = parent ? parent->flow() : kernels::Flow{plane(kZero), plane(kZero)},
      .parent_moving = parent ? parent->plane(kMoving) : plane(kZero),
      .parent_lit = parent ? parent->plane(kLit) : plane(kUsed),
      .parent_pitch = (parent ? parent : this)->grid_.pitch,
      .earlier = earlier ? earlier->flow() : kernels::Flow{},
      .radius = settings.radius,
      .finds_gain = may_hold || !settings.judges_camera,
      .inherited = offsets_.data(),
      .found = offsets_.data() + cells_,
      .out = matches,
  });

  kernels::SmoothTask task{level,    matches, plane(kUsed),   settings.rounds, settings.pull,
                           may_hold, flow(),  plane(kMoving), plane(kLit),     {}};
  for (int i = kScratch; i < kPlanes; ++i) task.scratch[i - kScratch] = plane(i);
  camera_moves_ = !kernel.smooth_flow(task) && settings.judges_camera;
}

void LevelSearch::clear() {
  for (const int index : {kFlowX, kFlowY}) std::fill_n(plane(index), grid_.rows * grid_.pitch, 0.f);
}

void LevelSearch::save(std::vector<std::int16_t>& saved) {
  const int count = grid_.rows * grid_.pitch;
  for (const int index : {kFlowX, kFlowY}) {
    saved.resize(saved.size() + count);
    std::transform(plane(index), plane(index) + count, saved.end() - count,
                   [](float value) { return static_cast<int>(value + kWhole - kWhole); });
  }
}

const std::int16_t* LevelSearch::restore(const std::int16_t* saved) {
  const int count = grid_.rows * grid_.pitch;
  std::copy_n(saved, count, plane(kFlowX));
  std::copy_n(saved + count, count, plane(kFlowY));
  return saved + 2 * count;
}

void LevelSearch::write(Plane<float> out) {
  constexpr float kShift = kWhole / 32;
  for (int row = 0; row < grid_.rows; ++row) {
    const float *x = plane(kFlowX) + row * grid_.pitch, *y = plane(kFlowY) + row * grid_.pitch;
    float* pairs = out.row(row);
    for (int column = 0; column < grid_.columns; ++column) {
      pairs[2 * column] = x[column] + kShift - kShift;
      pairs[2 * column + 1] = y[column] + kShift - kShift;
    }
  }
}

}  // namespace kinetrace::motion
