#include "track/changes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "track/components.hpp"

namespace kinetrace::track {
namespace {

using std::uint8_t;

constexpr int kCell = 2;
// Movement is at least this many pixels, and this share of the box that it is in.
constexpr float kLeastPixels = 4;
constexpr float kLeastShare = 0.005f;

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
  for (uint8_t& cell : unclaimed_.values) cell = cell > 0;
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

std::vector<Motion> Changes::rest() const {
  std::vector<Motion> patches;
  if (empty()) return patches;
  for (const Component& component : find_components(unclaimed_)) {
    int count = 0;
    for (const auto [y, left, right] : component) {
      const uint8_t* counts = counts_.read().row(y);
      count = std::accumulate(counts + left, counts + right, count);
    }
    const Box box = bounds(component);
    const Cells cells(box.left, box.top, box.right, box.bottom);
    if (count >= kLeastPixels) patches.push_back(motion(cells, count));
  }
  return patches;
}

}  // namespace kinetrace::track
