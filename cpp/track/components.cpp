#include "track/components.hpp"

#include <cstring>

namespace kinetrace::track {

std::vector<Stretch> find_stretches(const Grey& mask) {
  std::vector<Stretch> stretches;
  for (int y = 0; y < mask.height; ++y) {
    const std::uint8_t* row = mask.read().row(y);
    const auto next = [&](int value, int from) {
      const auto* found =
          static_cast<const std::uint8_t*>(std::memchr(row + from, value, mask.width - from));
      return found ? static_cast<int>(found - row) : mask.width;
    };
    for (int left = next(1, 0); left < mask.width; left = next(1, stretches.back().right)) {
      stretches.push_back({y, left, next(0, left)});
    }
  }
  return stretches;
}

std::vector<Component> find_components(const Grey& mask) {
  const std::vector<Stretch> stretches = find_stretches(mask);
  std::vector<int> parents;
  const auto root = [&](int i) {
    while (parents[i] != i) i = parents[i] = parents[parents[i]];
    return i;
  };
  int above = 0;  // The first stretch that may still touch one from below.
  for (const auto [y, left, right] : stretches) {
    const int self = std::ssize(parents);
    parents.push_back(self);
    while (std::pair(stretches[above].y, stretches[above].right) < std::pair(y - 1, left)) ++above;
    for (int i = above; stretches[i].y < y && stretches[i].left <= right; ++i) {
      const int a = root(i), b = root(self);
      parents[std::max(a, b)] = std::min(a, b);
    }
  }
  std::vector<Component> components;
  std::vector<int> places(stretches.size());
  for (int i = 0; i < std::ssize(stretches); ++i) {
    if (root(i) == i) places[i] = std::ssize(components), components.emplace_back();
    components[places[root(i)]].push_back(stretches[i]);
  }
  return components;
}

int area(const Component& component) {
  int count = 0;
  for (const Stretch& stretch : component) count += stretch.right - stretch.left;
  return count;
}

Box bounds(const Component& component) {
  return Box(std::ranges::min(component, {}, &Stretch::left).left, component.front().y,
             std::ranges::max(component, {}, &Stretch::right).right, component.back().y + 1);
}

void paint(const Component& component, std::uint8_t value, Grey& mask) {
  for (const auto [y, left, right] : component) {
    std::fill_n(mask.write().row(y) + left, right - left, value);
  }
}

}  // namespace kinetrace::track
