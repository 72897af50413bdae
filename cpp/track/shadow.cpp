#include "track/shadow.hpp"

#include <cmath>

#include "track/light.hpp"

namespace kinetrace::track {
namespace {

// A shadow leaves between these shares of the light. On plain ground it must leave kDeepestPlain,
// or it may be dark trousers.
constexpr float kDeepest = 0.2f, kDeepestPlain = 0.33f, kFaintest = 0.9f;
// The ground is textured if its mean step is over kTexture levels, and shows through if the steps
// in the frame are off by less than kKept of that. Plain ground may be off by kNoise levels.
constexpr float kTexture = 2, kKept = 0.7f, kNoise = 4;
// Steps count for no more than this, so that a foot or the shadow's own edge does not decide.
constexpr float kMostStep = 12;
// This many pixels at each end of a stretch are its outline, and a part needs kLeastPixels others.
constexpr int kOutline = 3, kLeastPixels = 12;
// The bottom is judged in bands of this many rows.
constexpr int kBand = 6;
// A body's columns have kBody of the fullest one's pixels. A tail beyond them is longer than
// kStride of that column, and on plain ground is within kLow of its bottom.
constexpr float kBody = 0.4f, kStride = 0.3f, kLow = 0.45f;

enum class Shade { none, plain, textured };

// Whether the part of a component in a box is the background in less light. Where the texture
// shows it may also be in more, as in a patch of sun.
Shade find_shade(const Component& component, const Box& box, const Grey& view, const Grey& lit) {
  const auto for_pixels = [&](const auto& visit) {
    auto at = std::ranges::lower_bound(component, box.top, {}, &Stretch::y);
    for (; at != component.end() && at->y < box.bottom; ++at) {
      const int end = std::min<int>(at->right - kOutline, box.right);
      for (int x = std::max<int>(at->left + kOutline, box.left); x < end; ++x) {
        visit(view.read().row(at->y) + x, lit.read().row(at->y) + x);
      }
    }
  };
  using Pixel = const std::uint8_t*;
  int count = 0, now = 0, before = 0;
  for_pixels([&](Pixel is, Pixel was) { ++count, now += *is, before += *was; });
  if (count < kLeastPixels) return Shade::none;
  const float gain = (now + kBlack * count) / (before + kBlack * count);
  if (const float share = std::min(gain, 1 / gain); share < kDeepest || share > kFaintest)
    return Shade::none;
  float texture = 0, error = 0;
  for_pixels([&](Pixel is, Pixel was) {
    const float step = gain * (was[1] - was[-1]);
    texture += std::min(std::abs(step), kMostStep);
    error += std::min(std::abs(is[1] - is[-1] - step), kMostStep);
  });
  if (texture > kTexture * count && error < kKept * texture) return Shade::textured;
  return error < kNoise * count && gain > kDeepestPlain && gain < 1 ? Shade::plain : Shade::none;
}

void keep_within(Component& component, const Box& box) {
  for (Stretch& at : component) {
    at.left = std::max<int>(at.left, box.left), at.right = std::min<int>(at.right, box.right);
  }
  std::erase_if(component,
                [&](const Stretch& at) { return at.left >= at.right || at.y >= box.bottom; });
}

void trim_tails(Component& component, const Grey& view, const Grey& lit) {
  const Box box = bounds(component);
  const int first = box.left;
  std::vector<int> heights(box.width()), tops(box.width(), box.bottom);
  for (const auto [y, left, right] : component) {
    for (int x = left - first; x < right - first; ++x) ++heights[x], tops[x] = std::min(tops[x], y);
  }
  const int tallest = std::ranges::max(heights);
  const auto is_body = [&](int height) { return height >= kBody * tallest; };
  const int left = std::ranges::find_if(heights, is_body) - heights.begin();
  const int right = heights.rend() - std::find_if(heights.rbegin(), heights.rend(), is_body);
  const auto is_shadow = [&](int from, int to) {
    if (to - from < kStride * tallest) return false;
    const Shade shade =
        find_shade(component, Box(first + from, box.top, first + to, box.bottom), view, lit);
    const bool low = tops[(from + to) / 2] > box.top + (1 - kLow) * box.height();
    return shade == Shade::textured || (shade == Shade::plain && low);
  };
  Box kept = box;
  if (is_shadow(0, left)) kept.left = first + left;
  if (is_shadow(right, std::ssize(heights))) kept.right = first + right;
  keep_within(component, kept);
}

}  // namespace

void trim_shadow(Component& component, const Grey& view, const Grey& lit) {
  Box box = bounds(component);
  if (find_shade(component, box, view, lit) == Shade::textured) return component.clear();
  trim_tails(component, view, lit);
  // The lowest band is mostly outline, so it goes with the one above it.
  for (float top = box.bottom - 2 * kBand; top > box.top + box.height() / 3; top -= kBand) {
    if (find_shade(component, {box.left, top, box.right, box.bottom}, view, lit) != Shade::textured)
      break;
    box.bottom = top;
  }
  keep_within(component, box);
}

}  // namespace kinetrace::track
