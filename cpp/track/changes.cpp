#include "track/changes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "track/tune.hpp"

namespace kinetrace::track {
namespace {

using std::uint8_t;

constexpr int kCell = 2;
// Movement is at least this many pixels, and this share of the box that it is in.
#define kLeastPixels T(kLeastPixels, 4)
#define kLeastShare T(kLeastShare, 0.005)

}  // namespace

Changes::Changes(Plane<const uint8_t> changed, int scale, double since, double time)
    : counts_((changed.height + 1) / kCell, (changed.width + 1) / kCell),
      scale_(scale),
      height_(changed.height),
      width_(changed.width),
      since_(since),
      time_(time) {
  const int pairs = width_ / kCell;
  for (int y = 0; y < height_; ++y) {
    const uint8_t* row = changed.row(y);
    if (!std::memchr(row, 1, width_)) continue;
    uint8_t* counts = counts_.write().row(y / kCell);
    for (int x = 0; x < pairs; ++x) counts[x] += row[2 * x] + row[2 * x + 1];
    if (width_ % kCell) counts[pairs] += row[width_ - 1];
  }
  int total = 0;
  for (const uint8_t count : counts_.values) total += count;
  total_ = total, unclaimed_ = counts_;
}

Changes::Cells Changes::cells_in(const Box& box) const {
  const auto place = [&](float at, int size) -> int {
    return std::clamp<float>(at / (kCell * scale_) + 0.5f, 0, size);
  };
  return {place(box.left, counts_.width), place(box.top, counts_.height),
          place(box.right, counts_.width), place(box.bottom, counts_.height)};
}

Motion Changes::motion(const Cells& cells, int count) const {
  const auto place = [&](int cell, int size) -> float {
    return std::min(cell * kCell, size) * scale_;
  };
  const Box box{place(cells.left, width_), place(cells.top, height_), place(cells.right, width_),
                place(cells.bottom, height_)};
  return {since_, time_, box, float(count) / height_ / width_};
}

std::optional<Motion> Changes::within(const Box& box) const {
  if (empty()) return std::nullopt;
  const Cells all = cells_in(box);
  Cells found{all.right, all.bottom, all.left, all.top};
  int count = 0;
  for (int y = all.top; y < all.bottom; ++y) {
    const uint8_t* counts = counts_.read().row(y);
    int in_row = 0;
    for (int x = all.left; x < all.right; ++x) in_row += counts[x];
    if (!in_row) continue;
    count += in_row;
    int left = all.left, right = all.right;
    while (!counts[left]) ++left;
    while (!counts[right - 1]) --right;
    found = {std::min(found.left, left), std::min(found.top, y), std::max(found.right, right),
             y + 1};
  }
  const float pixels = float(all.right - all.left) * (all.bottom - all.top) * kCell * kCell;
  if (count < std::max<float>(kLeastPixels, kLeastShare * pixels)) return std::nullopt;
  return motion(found, count);
}

void Changes::claim(const Box& box) {
  const Cells cells = cells_in(box);
  for (int y = cells.top; y < cells.bottom; ++y) {
    std::fill_n(unclaimed_.write().row(y) + cells.left, cells.right - cells.left, 0);
  }
}

std::vector<Motion> Changes::rest() {
  std::vector<Motion> patches;
  if (empty()) return patches;
  const auto cells = unclaimed_.write();
  std::vector<std::pair<int, int>> open;
  for (int y = 0; y < cells.height; ++y) {
    uint8_t any = 0;
    for (int x = 0; x < cells.width; ++x) any |= cells.row(y)[x];
    for (int x = 0; any && x < cells.width; ++x) {
      if (!cells.row(y)[x]) continue;
      Cells found{x, y, x + 1, y + 1};
      int count = std::exchange(cells.row(y)[x], 0);
      for (open = {{x, y}}; !open.empty();) {
        const auto [at_x, at_y] = open.back();
        open.pop_back();
        found = {std::min(found.left, at_x), y, std::max(found.right, at_x + 1),
                 std::max(found.bottom, at_y + 1)};
        for (int v = std::max(at_y - 1, 0); v < std::min(at_y + 2, cells.height); ++v) {
          for (int u = std::max(at_x - 1, 0); u < std::min(at_x + 2, cells.width); ++u) {
            if (cells.row(v)[u]) count += std::exchange(cells.row(v)[u], 0), open.push_back({u, v});
          }
        }
      }
      if (count >= kLeastPixels) patches.push_back(motion(found, count));
    }
  }
  return patches;
}

}  // namespace kinetrace::track
