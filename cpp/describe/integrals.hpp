// Summed-area tables of each block's motion and edge bins, for the latest steps of a scene.
#pragma once

#include <cstdint>
#include <vector>

#include "describe/scene.hpp"

namespace kinetrace::describe {

// Four bins. Sums of them may wrap round; differences of the sums are still right.
using Bins = std::uint32_t __attribute__((vector_size(16)));

// Motion is in the units that vectors are stored in. Each signed value has two bins: its positive
// part, then its negative part.
enum Table {
  kOwnMotion,  // dx, dy
  kSlopesOfX,  // of dx across, down
  kSlopesOfY,  // of dy across, down
  kEdgeTable,
  kTables
};

class Integrals {
 public:
  Integrals(const Scene& scene, int kept_steps);

  // Makes the kept steps up to `last` available. It never goes back.
  void advance(int last);

  // The step's tables, one after the other. Each has `size` corners, (rows + 1) by (columns + 1),
  // with the sum of the blocks above and left of it.
  const Bins* table(int step) const { return &sums_[offsets_[step]]; }
  std::size_t size() const { return size_; }

 private:
  void build(int step);

  const Scene& scene_;
  int kept_, next_ = 0, built_ = -1;  // `built_` is the last step whose tables were made.
  std::size_t size_;
  std::vector<std::size_t> offsets_;  // By step. Steps in one frame share their tables.
  std::vector<Bins> sums_;
  std::vector<int> own_x_, own_y_;  // With the blocks at either end of a row repeated.
};

}  // namespace kinetrace::describe
