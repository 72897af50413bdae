// Short-term reference picture sets (7.3.7, 7.4.8).
#pragma once

#include <array>
#include <span>

#include "syntax/bit_reader.hpp"

namespace kinetrace::hevc {

using namespace syntax;

inline constexpr int kMaxReferences = 16;

// Earlier pictures come first, then later ones, each from the nearest to the farthest.
struct ShortTermSet {
  struct Entry {
    int delta;  // its order count less the current picture's
    bool used;  // by the current picture, and not only kept for later ones
  };

  std::span<const Entry> entries() const { return std::span(slots).first(count); }

  int count = 0;
  std::array<Entry, kMaxReferences> slots{};
};

// `earlier` are the sets of the SPS that this one may be predicted from.
ShortTermSet read_short_term_set(BitReader& in, std::span<const ShortTermSet> earlier,
                                 bool in_slice);

}  // namespace kinetrace::hevc
