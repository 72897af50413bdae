#include "hevc/parser/tiles.hpp"

#include <algorithm>

namespace kinetrace::hevc {
namespace {

std::vector<int> read_edges(BitReader& in, int count, int size, bool uniform) {
  std::vector<int> edges{0};
  for (int i = 1; i < count; ++i) {
    edges.push_back(uniform ? i * size / count : edges.back() + 1 + in.ue(size - edges.back() - 2));
  }
  edges.push_back(size);
  return edges;
}

}  // namespace

Tiles::Tiles(BitReader& in, const Sps& sps, bool enabled) {
  const int across = enabled ? in.ue(sps.ctu_columns - 1) + 1 : 1;
  const int down = enabled ? in.ue(sps.ctu_rows - 1) + 1 : 1;
  const bool uniform = !enabled || in.flag();
  columns_ = read_edges(in, across, sps.ctu_columns, uniform);
  rows_ = read_edges(in, down, sps.ctu_rows, uniform);
  if (enabled) in.skip(1);  // loop filter
}

Rectangle Tiles::tile_at(int x, int y) const {
  const auto right = std::ranges::upper_bound(columns_, x);
  const auto bottom = std::ranges::upper_bound(rows_, y);
  return {right[-1], bottom[-1], *right - right[-1], *bottom - bottom[-1]};
}

int Tiles::rank(int x, int y) const {
  const Rectangle tile = tile_at(x, y);
  return tile.y * columns_.back() + tile.x * tile.height + (y - tile.y) * tile.width + x - tile.x;
}

}  // namespace kinetrace::hevc
