// The orders in which coefficients are coded (6.5.3 to 6.5.5), and their contexts (9.3.4.2.5).
#pragma once

#include <array>
#include <cstdint>

namespace kinetrace::hevc {

enum ScanKind { kDiagonal, kHorizontal, kVertical };

// Of a square of up to 8x8. A place is 8 * y + x.
struct Scan {
  std::array<std::uint8_t, 64> place, rank;
};

// By kind and the logarithm of the side.
inline constexpr auto kScans = [] {
  std::array<std::array<Scan, 4>, 3> scans{};
  for (int log2_side = 0; log2_side < 4; ++log2_side) {
    const int side = 1 << log2_side;
    std::array<std::uint8_t, 3> counts{};
    const auto visit = [&](ScanKind kind, int x, int y) {
      Scan& scan = scans[kind][log2_side];
      scan.place[counts[kind]] = static_cast<std::uint8_t>(8 * y + x);
      scan.rank[8 * y + x] = counts[kind]++;
    };
    for (int sum = 0; sum < 2 * side - 1; ++sum) {
      for (int x = 0; x <= sum; ++x) {
        if (x < side && sum - x < side) visit(kDiagonal, x, sum - x);
      }
    }
    for (int i = 0; i < side * side; ++i) {
      visit(kHorizontal, i % side, i / side);
      visit(kVertical, i / side, i % side);
    }
  }
  return scans;
}();

// Patterns 0 to 3 tell which groups are coded: 1 for that to the right, plus 2 for that below.
inline constexpr int kSmallBlockPattern = 4, kFlatPattern = 5;

// The context offset of each significance flag of a 4x4 group, by kind of scan, pattern and rank.
inline constexpr auto kSignificanceOffsets = [] {
  constexpr int kSmallBlock[16] = {0, 1, 4, 5, 2, 3, 4, 5, 6, 6, 8, 8, 7, 7, 8, 8};
  const auto nearness = [](int distance, int reach) {
    return (distance == 0) + (distance < reach);
  };
  std::array<std::array<std::array<std::uint8_t, 16>, 6>, 3> offsets{};
  for (int kind = 0; kind < 3; ++kind) {
    for (int rank = 0; rank < 16; ++rank) {
      const int x = kScans[kind][2].place[rank] % 8, y = kScans[kind][2].place[rank] / 8;
      const int by_pattern[] = {
          nearness(x + y, 3), nearness(y, 2), nearness(x, 2), 2, kSmallBlock[4 * y + x], 0};
      for (int pattern = 0; pattern < 6; ++pattern) {
        offsets[kind][pattern][rank] = static_cast<std::uint8_t>(by_pattern[pattern]);
      }
    }
  }
  return offsets;
}();

}  // namespace kinetrace::hevc
