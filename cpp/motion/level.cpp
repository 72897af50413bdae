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
constexpr Settings kSettings[] = {{1.0f, 0, 3, 24, true},
                                  {0.5f, 0, 4, 7, true},
                                  {0.25f, kernels::kMostRadius, 8, 7, true},
                                  {0.25f, 4, 8, 7, false}};

// Adding and taking away 1.5 * 2^23 units rounds to a whole unit, and leaves no negative zero.
constexpr float kWhole = 12582912.0f;

// The camera moves if this share of the blocks do, and twice as many as clearly do not.
constexpr float kCameraShare = 0.3f;

enum FloatPlanes {
  kUsed,
  kInner,
  kFlowX,
  kFlowY,
  kA,
  kB,
  kC,
  kX,
  kY,
  kUnheld,
  kSpareX,
  kSpareY,
  kAcross,
  kDown,
  kFloatPlanes
};
enum IntPlanes { kMoving, kLit, kInherited, kFound, kIntPlanes };

int whole_groups(int cells) {
  return (cells + kernels::kMostGroup - 1) / kernels::kMostGroup * kernels::kMostGroup;
}

kernels::Grid grid_of(int height, int width) {
  const int rows = count_blocks(height), columns = count_blocks(width);
  return {rows, columns, whole_groups(rows * columns)};
}

}  // namespace

LevelSearch::LevelSearch(int level, int height, int width)
    : level_(level),
      grid_(grid_of(height, width)),
      margin_(whole_groups(grid_.columns + 1)),
      floats_(start(kFloatPlanes)),
      ints_(start(kIntPlanes)) {
  std::fill_n(plane(kUsed), grid_.rows * grid_.columns, 1.0f);
  for (int row = 0; row < grid_.rows; ++row) {
    std::fill_n(plane(kInner) + row * grid_.columns, grid_.columns - 1, 1.0f);
  }
}

kernels::Findings LevelSearch::findings() {
  return {{plane(kFlowX), plane(kFlowY)}, &ints_[start(kMoving)], &ints_[start(kLit)]};
}

void LevelSearch::run(Plane<const std::uint8_t> current, Plane<const std::uint8_t> previous,
                      LevelSearch* parent, LevelSearch* earlier) {
  const Settings& settings = kSettings[std::min<int>(level_, std::size(kSettings) - 1)];
  const kernels::Equations equations{plane(kA), plane(kB), plane(kC),
                                     plane(kX), plane(kY), plane(kUnheld)};
  const bool may_hold = settings.judges_camera && !(parent && parent->camera_moves_);
  const kernels::Table& kernel = kernels::active();
  const kernels::Votes votes = kernel.match_blocks({
      .current = current.data,
      .previous = previous.data,
      .stride = static_cast<int>(current.stride),
      .height = std::max(current.height, kBlock),
      .width = std::max(current.width, kBlock),
      .grid = grid_,
      .noise = settings.noise,
      .parent = parent ? parent->findings() : kernels::Findings{},
      .parent_columns = parent ? parent->grid_.columns : 0,
      .earlier = earlier ? earlier->findings().flow : kernels::Flow{},
      .radius = settings.radius,
      .finds_gain = may_hold || !settings.judges_camera,
      .inherited = &ints_[start(kInherited)],
      .found = &ints_[start(kFound)],
      .out = findings(),
      .equations = equations,
  });
  const bool most_move = float(votes.moving) > kCameraShare * float(grid_.rows * grid_.columns) &&
                         votes.moving > 2 * votes.still;
  const bool hold = may_hold && !most_move;
  camera_moves_ = settings.judges_camera && !hold;
  kernel.smooth_flow({grid_,
                      equations,
                      plane(kUsed),
                      plane(kInner),
                      settings.rounds,
                      settings.pull,
                      hold,
                      findings().flow,
                      {plane(kSpareX), plane(kSpareY)},
                      plane(kAcross),
                      plane(kDown)});
}

void LevelSearch::clear() {
  for (const int index : {kFlowX, kFlowY})
    std::fill_n(plane(index), grid_.rows * grid_.columns, 0.f);
}

void LevelSearch::save(std::vector<std::int16_t>& saved) {
  const int count = grid_.rows * grid_.columns;
  for (const int index : {kFlowX, kFlowY}) {
    saved.resize(saved.size() + count);
    std::transform(plane(index), plane(index) + count, saved.end() - count,
                   [](float value) { return static_cast<int>(value + kWhole - kWhole); });
  }
}

const std::int16_t* LevelSearch::restore(const std::int16_t* saved) {
  const int count = grid_.rows * grid_.columns;
  std::copy_n(saved, count, plane(kFlowX));
  std::copy_n(saved + count, count, plane(kFlowY));
  return saved + 2 * count;
}

void LevelSearch::write(Plane<float> out) {
  constexpr float kShift = kWhole / 32;
  for (int row = 0; row < grid_.rows; ++row) {
    const float *x = plane(kFlowX) + row * grid_.columns, *y = plane(kFlowY) + row * grid_.columns;
    float* pairs = out.row(row);
    for (int column = 0; column < grid_.columns; ++column) {
      pairs[2 * column] = x[column] + kShift - kShift;
      pairs[2 * column + 1] = y[column] + kShift - kShift;
    }
  }
}

}  // namespace kinetrace::motion
