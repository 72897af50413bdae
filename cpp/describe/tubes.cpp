#include "describe/tubes.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "describe/integrals.hpp"

namespace kinetrace::describe {
namespace {

constexpr int kMiddle = kTubeSteps / 2;
// Added to a histogram's total, so that faint motion gives a faint descriptor.
constexpr float kFaint = 3 * kTubeSteps;

using Floats = float __attribute__((vector_size(16)));
using Signed = std::int32_t __attribute__((vector_size(16)));
static_assert(kCells + 1 == 4, "a grid's corners along one axis are one vector");

// A tube's centre at one step, in blocks from the frame's corner.
struct Waypoint {
  int step;
  float x, y;
};
using Path = std::array<Waypoint, kTubeSteps>;

// Follows the blocks both ways in time. Past an end of the clip, a path repeats that end. Each move
// must wait for the one before it, so all the paths take a step together.
std::vector<Path> follow(const Scene& scene, std::span<const Seed> seeds) {
  const auto moved = [&](Waypoint from, int step, float sign, Waypoint sampled) {
    const float row = std::min(std::max(sampled.y, 0.0f), scene.rows() - 0.5f);
    const float column = std::min(std::max(sampled.x, 0.0f), scene.columns() - 0.5f);
    const Velocity v =
        scene.row(sampled.step, static_cast<int>(row)).seen(static_cast<int>(column));
    return Waypoint{step, from.x + sign * v.x / kBlock, from.y + sign * v.y / kBlock};
  };
  std::vector<Path> paths(seeds.size());
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    paths[i][kMiddle] = {seeds[i].step, seeds[i].column + 0.5f, seeds[i].row + 0.5f};
  }
  for (int k = 0; k < kMiddle; ++k) {
    for (Path& path : paths) {
      const Waypoint first = path[kMiddle - k], last = path[kMiddle + k];
      path[kMiddle - k - 1] = first.step == 0 ? first : moved(first, first.step - 1, -1, first);
      // Vectors lie where content arrives, so the next one is looked up where this one leads.
      const int next = last.step + 1;
      path[kMiddle + k + 1] =
          next == scene.steps() ? last : moved(last, next, 1, moved(last, next, 1, last));
    }
  }
  return paths;
}

// Where the corners of a grid that follows a path lie in each step's first table.
struct Grid {
  int side = 0;
  const Bins* rows[kTubeSteps][kCells + 1];
  Signed columns[kTubeSteps];

  void place(const Scene& scene, const Integrals& integrals, const Path& path) {
    const Floats offsets = Floats{0, 1, 2, 3} * float(side) - 1024;
    // Corners outside the frame give those on its edge.
    const auto corners = [&](float centre, int last) {
      const float first =
          std::min(std::max(centre - (side * kCells - 1) / 2.0f, -1024.0f), 4096.0f);
      const Floats at = float(static_cast<int>(first + 1024)) + offsets;
      const Floats low = at > 0 ? at : Floats{}, high = Floats{} + float(last);
      return __builtin_convertvector(low < high ? low : high, Signed);
    };
    for (int k = 0; k < kTubeSteps; ++k) {
      const Bins* table = integrals.table(path[k].step);
      const Signed down = corners(path[k].y, scene.rows());
      for (int i = 0; i <= kCells; ++i) rows[k][i] = table + down[i] * (scene.columns() + 1);
      columns[k] = corners(path[k].x, scene.columns());
    }
  }
};

// The sums over each cell of the grid. It gives the sum of their sizes.
float sum_cells(const Grid& grid, std::size_t table_size, const Layout& layout, float* out) {
  const int bins = layout.bins(), steps = kTubeSteps / layout.parts;
  const int first_table = layout.source == Source::kBoundaries ? kSlopesOfX
                          : layout.source == Source::kEdges    ? kEdgeTable
                                                               : kOwnMotion;
  const float unit = layout.source == Source::kEdges ? 0.25f : 1 / kUnitsPerPixel;
  Floats total{};
  for (int part = 0; part < layout.parts; ++part, out += kCells * kCells * bins) {
    for (int t = 0; 4 * t < bins; ++t) {
      const std::size_t table = (first_table + t) * table_size;
      Bins upper[kCells] = {};
      for (int i = 0; i <= kCells; ++i) {
        Bins sums[kCells + 1] = {};
        for (int k = part * steps; k < (part + 1) * steps; ++k) {
          for (int j = 0; j <= kCells; ++j) sums[j] += grid.rows[k][i][table + grid.columns[k][j]];
        }
        for (int j = 0; j < kCells; ++j) {
          const Bins lower = sums[j + 1] - sums[j], cell = lower - upper[j];
          upper[j] = lower;
          if (i == 0) continue;
          const Floats values = __builtin_convertvector(Signed(cell), Floats) * unit;
          float* to = out + ((i - 1) * kCells + j) * bins + 4 * t;
          if (layout.source == Source::kVectors) {
            to[0] = values[0] - values[1], to[1] = values[2] - values[3];
            total += Floats{std::abs(to[0]), std::abs(to[1])};
          } else {
            std::memcpy(to, &values, sizeof values);
            total += values;
          }
        }
      }
    }
  }
  return total[0] + total[1] + total[2] + total[3];
}

void normalise(Source source, float total, std::span<float> values) {
  if (source == Source::kVectors) {
    const float scale = 1 / (total / values.size() + 1);
    for (float& value : values) value = value * scale / std::sqrt(std::abs(value * scale) + 0.05f);
  } else {
    const float scale = 1 / (total + kFaint);
    for (float& value : values) value = std::sqrt(std::abs(value * scale));
  }
}

}  // namespace

int Layout::bins() const {
  return source == Source::kBoundaries ? 8 : source == Source::kVectors ? 2 : 4;
}

void describe_tubes(const Run& run, const Scene& scene, std::span<const Seed> seeds,
                    std::span<const Layout> layouts, std::span<const Plane<float>> out) {
  for (const Layout& l : layouts) {
    if (l.side < 1 || l.side > 64 || l.parts < 1 || kTubeSteps % l.parts != 0) {
      throw InputError("a tube cannot be cut in that way");
    }
  }
  // Layouts of one side share their grid.
  std::vector<std::size_t> by_side(layouts.size());
  std::iota(by_side.begin(), by_side.end(), 0);
  std::ranges::sort(by_side, {}, [&](std::size_t k) { return layouts[k].side; });
  Integrals integrals(scene, kTubeSteps);
  const std::vector<Path> paths = follow(scene, seeds);
  Grid grid;
  for (int i = 0; i < std::ssize(seeds); ++i) {
    integrals.advance(std::min(seeds[i].step + kMiddle, scene.steps() - 1));
    grid.side = 0;
    for (const std::size_t k : by_side) {
      const Layout& layout = layouts[k];
      if (std::exchange(grid.side, layout.side) != layout.side)
        grid.place(scene, integrals, paths[i]);
      const float total = sum_cells(grid, integrals.size(), layout, out[k].row(i));
      normalise(layout.source, total, {out[k].row(i), std::size_t(layout.values())});
    }
    if (i % 16 == 0) run.poll();
  }
}

}  // namespace kinetrace::describe
