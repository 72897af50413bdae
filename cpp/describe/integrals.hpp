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

  // (rows + 1) by (columns + 1) corners, each with the sum of the blocks above and left of it.
  const Bins* table(int step, int which) const { return &sums_[offset(step, which)]; }

 private:
  struct Units {
    int x, y;
  };

  std::size_t offset(int step, int which) const { return (step % kept_ * kTables + which) * size_; }
  void build(int step);

  const Scene& scene_;
  int kept_, next_ = 0;
  std::size_t size_;
  std::vector<Bins> sums_;
  std::vector<Units> own_;
};

}  // namespace kinetrace::describe
