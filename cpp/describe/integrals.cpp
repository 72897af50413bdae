#include "describe/integrals.hpp"

#include <algorithm>
#include <cmath>

#include "describe/edges.hpp"

namespace kinetrace::describe {
namespace {

int to_units(float pixels) {
  const float limited = std::max(-32767.0f, std::min(pixels * kUnitsPerPixel, 32767.0f));
  return static_cast<int>(limited + std::copysign(0.5f, limited));
}

Bins split_signs(int a, int b) {
  using Signed = std::int32_t __attribute__((vector_size(16)));
  const Signed both{a, -a, b, -b};
  return Bins(both & (both > 0));
}

}  // namespace

Integrals::Integrals(const Scene& scene, int kept_steps)
    : scene_(scene),
      kept_(kept_steps),
      size_(std::size_t(scene.rows() + 1) * (scene.columns() + 1)),
      own_x_(std::size_t(scene.rows()) * (scene.columns() + 2)),
      own_y_(own_x_) {
  // Each run of steps in one frame has a slot. There are as many as `kept_` steps ever need.
  std::vector<std::size_t> runs(scene.steps());
  std::size_t slots = 1;
  for (int step = 1; step < scene.steps(); ++step) {
    runs[step] = runs[step - 1] + !scene.repeats(step);
    slots = std::max(slots, runs[step] - runs[std::max(step - kept_ + 1, 0)] + 1);
  }
  for (const std::size_t run : runs) offsets_.push_back(run % slots * kTables * size_);
  sums_.resize(slots * kTables * size_);
}

void Integrals::advance(int last) {
  for (next_ = std::max(next_, last - kept_ + 1); next_ <= last; built_ = next_++) {
    if (built_ != next_ - 1 || !scene_.repeats(next_)) build(next_);
  }
}

void Integrals::build(int step) {
  const int rows = scene_.rows(), columns = scene_.columns(), pitch = columns + 2;
  for (int row = 0; row < rows; ++row) {
    const Scene::Row motion = scene_.row(step, row);
    int *x = &own_x_[row * pitch + 1], *y = &own_y_[row * pitch + 1];
    for (int c = 0; c < columns; ++c) {
      const Velocity own = motion.own(c);
      x[c] = to_units(own.x), y[c] = to_units(own.y);
    }
    x[-1] = x[0], x[columns] = x[columns - 1], y[-1] = y[0], y[columns] = y[columns - 1];
  }
  for (int row = 0; row < rows; ++row) {
    const int *x = &own_x_[row * pitch + 1], *y = &own_y_[row * pitch + 1];
    const int above = row > 0 ? -pitch : 0, below = row + 1 < rows ? pitch : 0;
    const std::uint8_t* edges = scene_.edges.frame(scene_.frame_of_step[step]).row(row);
    Bins* upper = &sums_[offsets_[step] + row * (columns + 1) + 1];
    const std::size_t size = size_;
    Bins running[kTables] = {};
    for (int c = 0; c < columns; ++c, ++x, ++y, ++upper, edges += kEdgeBins) {
      running[kOwnMotion] += split_signs(*x, *y);
      running[kSlopesOfX] += split_signs(x[1] - x[-1], x[below] - x[above]);
      running[kSlopesOfY] += split_signs(y[1] - y[-1], y[below] - y[above]);
      running[kEdgeTable] += Bins{edges[0], edges[1], edges[2], edges[3]};
      for (int k = 0; k < kTables; ++k)
        upper[k * size + columns + 1] = upper[k * size] + running[k];
    }
  }
}

}  // namespace kinetrace::describe
