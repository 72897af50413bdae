#include "describe/tubes.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "describe/integrals.hpp"

namespace kinetrace::describe {
namespace {

constexpr int kMiddle = kTubeSteps / 2;
// Added to a histogram's total, so that faint motion gives a faint descriptor.
constexpr float kFaint = 3 * kTubeSteps;

// A tube's centre at one step, in blocks from the frame's corner.
struct Waypoint {
  int step;
  float x, y;
};
using Path = std::array<Waypoint, kTubeSteps>;

// Follows the block both ways in time. Past an end of the clip, the path repeats that end.
Path follow(const Scene& scene, Seed seed) {
  const auto moved = [&](Waypoint from, int step, float sign, Waypoint sampled) {
    const float row = std::clamp(sampled.y, 0.0f, scene.rows() - 0.5f);
    const float column = std::clamp(sampled.x, 0.0f, scene.columns() - 0.5f);
    const Velocity v =
        scene.row(sampled.step, static_cast<int>(row)).seen(static_cast<int>(column));
    return Waypoint{step, from.x + sign * v.x / kBlock, from.y + sign * v.y / kBlock};
  };
  Path path;
  path[kMiddle] = {seed.step, seed.column + 0.5f, seed.row + 0.5f};
  for (int k = kMiddle; k > 0; --k) {
    const Waypoint at = path[k];
    path[k - 1] = at.step == 0 ? at : moved(at, at.step - 1, -1, at);
  }
  for (int k = kMiddle; k + 1 < kTubeSteps; ++k) {
    // Vectors lie where content arrives, so the next one is looked up where this one leads.
    const Waypoint at = path[k];
    const int next = at.step + 1;
    path[k + 1] = next == scene.steps() ? at : moved(at, next, 1, moved(at, next, 1, at));
  }
  return path;
}

// The sums over each cell of a grid that follows the path.
void sum_cells(const Scene& scene, const Integrals& integrals, const Path& path,
               const Layout& layout, float* out) {
  using Floats = float __attribute__((vector_size(16)));
  using Signed = std::int32_t __attribute__((vector_size(16)));
  const int bins = layout.bins(), steps = kTubeSteps / layout.parts;
  const int first_table = layout.source == Source::kBoundaries ? kSlopesOfX
                          : layout.source == Source::kEdges    ? kEdgeTable
                                                               : kOwnMotion;
  const float unit = layout.source == Source::kEdges ? 0.25f : 1 / kUnitsPerPixel;
  // Corners outside the frame give those on its edge.
  const auto corners = [&](float centre, int last, int pitch) {
    const float first = std::clamp(centre - (layout.side * kCells - 1) / 2.0f, -1024.0f, 4096.0f);
    std::array<int, kCells + 1> offsets;
    for (int i = 0; i <= kCells; ++i) {
      offsets[i] =
          std::clamp(static_cast<int>(first + 1024) - 1024 + i * layout.side, 0, last) * pitch;
    }
    return offsets;
  };
  for (int part = 0; part < layout.parts; ++part) {
    const int tables = (bins + 3) / 4;
    Bins sums[2][kCells + 1][kCells + 1];
    std::fill_n(&sums[0][0][0], tables * (kCells + 1) * (kCells + 1), Bins{});
    for (const Waypoint& at : std::span(path).subspan(part * steps, steps)) {
      const auto rows = corners(at.y, scene.rows(), scene.columns() + 1);
      const auto columns = corners(at.x, scene.columns(), 1);
      for (int t = 0; t < tables; ++t) {
        const Bins* table = integrals.table(at.step, first_table + t);
        for (int i = 0; i <= kCells; ++i) {
          for (int j = 0; j <= kCells; ++j) sums[t][i][j] += table[rows[i] + columns[j]];
        }
      }
    }
    for (int i = 0; i < kCells; ++i) {
      for (int j = 0; j < kCells; ++j) {
        for (int t = 0; t < tables; ++t) {
          const auto& s = sums[t];
          const Bins cell = s[i][j] - s[i][j + 1] - s[i + 1][j] + s[i + 1][j + 1];
          const Floats values = __builtin_convertvector(Signed(cell), Floats) * unit;
          if (layout.source == Source::kVectors) {
            *out++ = values[0] - values[1];
            *out++ = values[2] - values[3];
          } else {
            for (int k = 0; k < 4; ++k) *out++ = values[k];
          }
        }
      }
    }
  }
}

void normalise(Source source, std::span<float> values) {
  // Every layout has a multiple of two values. Two sums halve the wait for each addition.
  float even = 0, odd = 0;
  for (std::size_t i = 0; i < values.size(); i += 2) {
    even += std::abs(values[i]), odd += std::abs(values[i + 1]);
  }
  const float total = even + odd;
  if (source == Source::kVectors) {
    const float scale = 1 / (total / values.size() + 1);
    for (float& value : values) value = value * scale / std::sqrt(std::abs(value * scale) + 0.05f);
  } else {
    const float scale = 1 / (total + kFaint);
    for (float& value : values) value = std::sqrt(std::abs(value) * scale);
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
  Integrals integrals(scene, kTubeSteps);
  for (int i = 0; i < std::ssize(seeds); ++i) {
    integrals.advance(std::min(seeds[i].step + kMiddle, scene.steps() - 1));
    const Path path = follow(scene, seeds[i]);
    for (std::size_t k = 0; k < layouts.size(); ++k) {
      sum_cells(scene, integrals, path, layouts[k], out[k].row(i));
      normalise(layouts[k].source, {out[k].row(i), std::size_t(layouts[k].values())});
    }
    run.poll();
  }
}

}  // namespace kinetrace::describe
