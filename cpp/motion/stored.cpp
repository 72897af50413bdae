#include "motion/stored.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/blocks.hpp"

namespace kinetrace::motion {
namespace {

constexpr int kMacroblock = 16;
constexpr float kNone = std::numeric_limits<float>::quiet_NaN();

// What each witness's agreement counts, and the lead that the nearest reference starts with.
// A neighbour with the very same vector may only share the block's mistake, so it counts least.
constexpr float kNeighbour = 1, kTwin = 0.2f, kAdjacentFrame = 2, kOtherList = 3, kLead = 1;
constexpr float kWholeFrame = 2;

struct Vector {
  float x = kNone, y = kNone;

  bool exists() const { return !std::isnan(x); }
  bool is_zero() const { return x == 0 && y == 0; }
  bool operator==(const Vector&) const = default;
};

struct Block {
  std::array<Vector, 2> lists;
  bool partitioned = false;
};

Vector per_frame(Vector stored, int distance) {
  return {0 - stored.x / distance, 0 - stored.y / distance};
}

Vector mean(Vector a, Vector b) {
  if (!a.exists() || !b.exists()) return a.exists() ? a : b;
  return {(a.x + b.x) / 2, (a.y + b.y) / 2};
}

// The first block at or after a position, within [0, count].
int block_at(float pixels, int count) {
  return pixels > 0 ? static_cast<int>(std::min<float>(pixels / kBlock, count)) : 0;
}

std::vector<Block> lay_out(std::span<const StoredPart> parts, const ReferenceDistances& distances,
                           int rows, int columns) {
  std::vector<Block> blocks(std::size_t{1} * rows * columns);
  for (const StoredPart& part : parts) {
    const int list = part.direction > 0;
    if (distances[list].empty()) continue;
    const int left = block_at(part.centre_x - part.width / 2, columns);
    const int right = block_at(part.centre_x + part.width / 2, columns);
    const int bottom = block_at(part.centre_y + part.height / 2, rows);
    for (int row = block_at(part.centre_y - part.height / 2, rows); row < bottom; ++row) {
      for (int column = left; column < right; ++column) {
        Block& block = blocks[row * columns + column];
        block.lists[list] = {part.x, part.y};
        block.partitioned = part.width < kMacroblock || part.height < kMacroblock;
      }
    }
  }
  // A list that only some partitions of a macroblock use is exported for the others too, as zero.
  for (Block& block : blocks) {
    auto& [first, second] = block.lists;
    if (block.partitioned && first.exists() && second.exists() &&
        first.is_zero() != second.is_zero()) {
      (first.is_zero() ? first : second) = {};
    }
  }
  return blocks;
}

// The median of each component, over the blocks that have a vector.
Vector dominant(std::span<const Vector> motions) {
  std::vector<Vector> found;
  for (std::size_t i = 0; i < motions.size(); i += 7) {
    if (motions[i].exists()) found.push_back(motions[i]);
  }
  if (found.empty()) return {};
  const auto median = [&](float Vector::* component) {
    const auto middle = found.begin() + found.size() / 2;
    std::ranges::nth_element(found, middle, {}, component);
    return (*middle).*component;
  };
  return {median(&Vector::x), median(&Vector::y)};
}

// Opinions on one vector's motion.
class Witnesses {
 public:
  void add(Vector motion, float weight) {
    if (motion.exists() && count_ < std::ssize(motions_)) {
      motions_[count_] = motion, weights_[count_++] = weight;
    }
  }

  Vector likeliest(Vector stored, std::span<const int> distances) const {
    Vector best = per_frame(stored, distances[0]);
    float most = support(best) + kLead;
    for (const int distance : distances.subspan(1)) {
      const Vector motion = per_frame(stored, distance);
      if (const float votes = support(motion); votes > most) best = motion, most = votes;
    }
    return best;
  }

 private:
  // Only close agreement counts, or a still background would argue for the farthest reference.
  float support(Vector motion) const {
    const float strictness = 1 / (0.3f * (std::abs(motion.x) + std::abs(motion.y)) + 0.05f);
    float total = 0;
    for (int i = 0; i < count_; ++i) {
      const float gap = std::abs(motion.x - motions_[i].x) + std::abs(motion.y - motions_[i].y);
      total += weights_[i] * std::max(0.0f, 1 - gap * strictness);
    }
    return total;
  }

  std::array<Vector, 12> motions_;
  std::array<float, 12> weights_;
  int count_ = 0;
};

}  // namespace

void stored_motion(std::span<const StoredPart> parts, const ReferenceDistances& distances,
                   std::span<const Plane<const float>> adjacent, Plane<float> out) {
  const int rows = out.height, columns = out.width / 2;
  const std::vector<Block> blocks = lay_out(parts, distances, rows, columns);
  const auto nearest = [&](const Block& block, int list) {
    return block.lists[list].exists() ? per_frame(block.lists[list], distances[list][0]) : Vector{};
  };
  std::vector<Vector> assumed(blocks.size());
  std::ranges::transform(blocks, assumed.begin(), [&](const Block& block) {
    return mean(nearest(block, 0), nearest(block, 1));
  });

  const Vector overall = dominant(assumed);

  const auto resolve = [&](int row, int column, int list) {
    const Block& block = blocks[row * columns + column];
    const Vector stored = block.lists[list];
    if (!stored.exists() || stored.is_zero() || distances[list].size() == 1) {
      return nearest(block, list);
    }
    Witnesses witnesses;
    witnesses.add(nearest(block, 1 - list), kOtherList);
    witnesses.add(overall, kWholeFrame);
    // The same place in each of the macroblocks around.
    constexpr int kStep = kMacroblock / kBlock;
    for (int y = row - kStep; y <= row + kStep; y += kStep) {
      for (int x = column - kStep; x <= column + kStep; x += kStep) {
        if (y < 0 || y >= rows || x < 0 || x >= columns || (y == row && x == column)) continue;
        const bool twin = blocks[y * columns + x].lists[list] == stored;
        witnesses.add(assumed[y * columns + x], twin ? kTwin : kNeighbour);
      }
    }
    for (const auto& field : adjacent) {
      witnesses.add({field.row(row)[2 * column], field.row(row)[2 * column + 1]}, kAdjacentFrame);
    }
    return witnesses.likeliest(stored, distances[list]);
  };
  for (int row = 0; row < rows; ++row) {
    for (int column = 0; column < columns; ++column) {
      const Vector motion = mean(resolve(row, column, 0), resolve(row, column, 1));
      out.row(row)[2 * column] = motion.x, out.row(row)[2 * column + 1] = motion.y;
    }
  }
}

}  // namespace kinetrace::motion
