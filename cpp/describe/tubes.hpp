// Local descriptors: histograms of motion and edges in tubes that follow moving blocks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/parallel.hpp"
#include "describe/scene.hpp"

namespace kinetrace::describe {

constexpr int kTubeSteps = 15;
constexpr int kCells = 3;

// What is summed in a tube's cells. The first three are normalised as histograms.
enum class Source {
  kFlow,        // Motion to the right, left, down and up.
  kBoundaries,  // Rises and falls of dx across, dx down, dy across and dy down.
  kEdges,       // The four orientations of edge_histograms.
  kVectors,     // dx and dy, with their signs.
};

// A tube is cut into `parts` in time, which divides kTubeSteps, and each part into kCells by kCells
// squares of `side` blocks. Values are ordered by part, row, column and bin.
struct Layout {
  Source source;
  int side, parts;

  int bins() const;
  int values() const { return parts * kCells * kCells * bins(); }
};

// The middle of a tube.
struct Seed {
  std::int32_t step, row, column;
};

// `count` blocks in order of step, spread evenly over the scene's own motion, so that faster blocks
// are picked more often. None if nothing moves.
std::vector<Seed> pick_seeds(const Scene& scene, int count);

// Row i of out[k] describes the tube through seeds[i] in layouts[k]. Seeds are in order of step.
void describe_tubes(const Run& run, const Scene& scene, std::span<const Seed> seeds,
                    std::span<const Layout> layouts, std::span<const Plane<float>> out);

}  // namespace kinetrace::describe
