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
      sums_(std::min(kept_, scene.steps()) * kTables * size_),
      own_(size_) {}

void Integrals::advance(int last) {
  for (next_ = std::max(next_, last - kept_ + 1); next_ <= last; ++next_) build(next_);
}

void Integrals::build(int step) {
  const int rows = scene_.rows(), columns = scene_.columns();
  for (int row = 0; row < rows; ++row) {
    const Scene::Row motion = scene_.row(step, row);
    Units* line = &own_[row * columns];
    for (int c = 0; c < columns; ++c)
      line[c] = {to_units(motion.own(c).x), to_units(motion.own(c).y)};
  }
  for (int row = 0; row < rows; ++row) {
    const Units* line = &own_[row * columns];
    const Units* above = row > 0 ? line - columns : line;
    const Units* below = row + 1 < rows ? line + columns : line;
    const std::uint8_t* edges = scene_.edges.frame(scene_.frame_of_step[step]).row(row);
    Bins* upper = &sums_[offset(step, 0) + row * (columns + 1) + 1];
    const std::size_t size = size_;
    Bins running[kTables] = {};
    for (int c = 0; c < columns; ++c, ++upper, edges += kEdgeBins) {
      const Units left = line[std::max(c - 1, 0)], right = line[std::min(c + 1, columns - 1)];
      running[kOwnMotion] += split_signs(line[c].x, line[c].y);
      running[kSlopesOfX] += split_signs(right.x - left.x, below[c].x - above[c].x);
      running[kSlopesOfY] += split_signs(right.y - left.y, below[c].y - above[c].y);
      running[kEdgeTable] += Bins{edges[0], edges[1], edges[2], edges[3]};
      for (int k = 0; k < kTables; ++k)
        upper[k * size + columns + 1] = upper[k * size] + running[k];
    }
  }
}

}  // namespace kinetrace::describe
