#include "track/regions.hpp"

#include <array>
#include <cmath>
#include <cstdlib>

namespace kinetrace::track {
namespace {

using std::uint8_t;

// The least subject, as a share of the picture.
constexpr float kLeastShare = 0.0003f;
// A component is judged by this many of its pixels.
constexpr int kSamples = 48;
// A pixel is novel if it is this many levels past the limits of all that is within kNear pixels.
constexpr int kNovelLevels = 5, kNear = 5;
// A new subject needs this share of novel pixels.
constexpr float kNovelShare = 0.15f;
// One that had this share of its pixels in the last frame needs only this contrast.
constexpr float kKnown = 0.3f, kPlain = 2.0f, kCalmPlain = 1.4f, kGhostRun = 2.5f, kBrighter = 0.6f;
// An outline is a step of this many levels, and of this share of the difference inside it.
constexpr int kEdge = 8;
constexpr float kSharp = 0.33f;
// Where the limits are this much over the least, the place is restless.
constexpr float kRestless = 0.5f;
// The contrast that is needed there, of a small component and of one with kLargeShare.
constexpr float kSmallContrast = 1.9f, kLargeContrast = 1.4f, kLargeShare = 0.015f;
// A ghost's outline is this much stronger in the background than in the frame, and from frame to
// frame it changes by less than this share of its difference.
constexpr float kGhost = 1.5f, kStill = 0.2f;
// Less than this many pixels are not peeled, as a blurred outline is as wide.
constexpr int kLeastPeel = 6;
// A glint is bright and has under this share of the picture. This many within kSwarmReach of the
// picture's size are a swarm.
constexpr float kGlintShare = 0.004f, kSwarmReach = 0.25f;
constexpr int kSwarm = 5;

// The mean steps across a component's outline.
struct Outline {
  float seen = 0;   // In the frame.
  float usual = 0;  // In the background.
  float added = 0;  // In their difference.
};

Outline measure_outline(const Component& component, const Grey& all, const Evidence& evidence) {
  const int width = all.width, height = all.height;
  const uint8_t *view = evidence.view.values.data(), *lit = evidence.lit.values.data();
  const uint8_t* mask = all.values.data();
  int seen = 0, usual = 0, added = 0, length = 0;
  const auto cross = [&](int i, int way) {
    if (mask[i + way]) return;
    const int in = i - way, out = i + 2 * way;
    seen += std::abs(view[in] - view[out]);
    usual += std::abs(lit[in] - lit[out]);
    added += std::abs(view[in] - lit[in] - view[out] + lit[out]);
    ++length;
  };
  for (const auto [y, left, right] : component) {
    const int row = y * width;
    if (left >= 2 && left + 1 < width) cross(row + left, -1);
    if (right >= 2 && right + 1 < width) cross(row + right - 1, 1);
    if (y < 2 || y >= height - 2) continue;
    for (int i = row + left; i < row + right; ++i) cross(i, -width), cross(i, width);
  }
  const float share = 1.0f / std::max(length, 1);
  return {seen * share, usual * share, added * share};
}

// Whether a pixel is brighter or darker than the background ever is nearby.
bool is_novel(int x, int y, const Evidence& evidence) {
  const int width = evidence.lit.width;
  const int left = std::max(x - kNear, 0), right = std::min(x + kNear + 1, width);
  int lightest = 0, darkest = 255;
  for (int v = std::max(y - kNear, 0); v <= std::min(y + kNear, evidence.lit.height - 1); v += 2) {
    for (int i = v * width + left; i < v * width + right; i += 2) {
      lightest = std::max(lightest, evidence.lit.values[i] + evidence.above.values[i]);
      darkest = std::min(darkest, evidence.lit.values[i] - evidence.below.values[i]);
    }
  }
  const int level = evidence.view.values[y * width + x];
  return level > lightest + kNovelLevels || level < darkest - kNovelLevels;
}

// Means over pixels that are spread evenly through a component.
struct Inside {
  float novel = 0, known = 0;    // The shares that are novel, and that were a subject's before.
  float moved = 0, differs = 0;  // The levels from the last frame, and from the background.
  float limit = 0, least = 0;  // The levels at which foreground begins, and would in a calm place.
  float brighter = 0;          // The share that is brighter than the background.
};

Inside sample_inside(const Component& component, int pixels, const Evidence& evidence) {
  const int count = std::min(pixels, kSamples);
  const float share = 1.0f / count;
  Inside inside;
  int taken = 0, passed = 0;
  for (const auto [y, left, right] : component) {
    for (; taken < count; ++taken) {
      const int x = left + (2 * taken + 1) * pixels / (2 * count) - passed;
      if (x >= right) break;
      const int i = y * evidence.view.width + x;
      const int level = evidence.view.values[i], change = level - evidence.lit.values[i];
      inside.novel += share * is_novel(x, y, evidence);
      inside.known += share * evidence.before.values[i];
      inside.moved += share * std::abs(level - evidence.earlier.values[i]);
      inside.differs += share * std::abs(change);
      inside.brighter += share * (change > 0);
      inside.least += share * (change > 0 ? least_above : least_below)(level - change);
      inside.limit += share * (change > 0 ? evidence.above : evidence.below).values[i];
    }
    passed += right - left;
  }
  return inside;
}

struct Candidate {
  Component component;
  Box box;
  Inside inside;
  float share;  // Of the picture.
  bool glint;
};

bool is_upright(const Box& box) {
  return box.width() > 4 && box.height() > 1.5f * box.width() && box.height() < 5 * box.width();
}

int count_near(const Box& box, const std::vector<Box>& others, float reach) {
  const auto is_near = [&](const Box& other) {
    return std::abs(other.left - box.left) < reach && std::abs(other.top - box.top) < reach / 2;
  };
  return std::ranges::count_if(others, is_near);
}

// How many pixels of a row, from x on in the direction `way`, come before an outline.
int soft_run(int x, int y, int way, int length, const Evidence& evidence) {
  const Plane<const uint8_t> view = evidence.view.read(), lit = evidence.lit.read();
  const int other = y > 0 ? y - 1 : 0;
  const auto twice = [&](int step) {
    const int u = std::clamp(x + way * step, 0, view.width - 1);
    return view.row(y)[u] - lit.row(y)[u] + view.row(other)[u] - lit.row(other)[u];
  };
  // Someone's outline may be out of view.
  if (x - way < 0 || x - way >= view.width) return 0;
  for (int step = -1; step < length + 2; ++step) {
    const int inner = twice(step + 1), outer = twice(step - 2);
    if (std::abs(inner - outer) > 2 * kEdge + std::abs(outer) / 8) {
      return step < kLeastPeel ? 0 : std::min(step - 1, length);
    }
  }
  return length;
}

// The median level of the background to the sides of a stretch.
int level_beside(const Stretch& stretch, const Grey& lit) {
  std::array<uint8_t, 14> levels;
  const int pitch = std::max(lit.width / 50, 1);
  for (int i = 0; i < std::ssize(levels); ++i) {
    const int away = (i / 2 + 1) * pitch, x = i % 2 ? stretch.left - away : stretch.right + away;
    levels[i] = lit.read().row(stretch.y)[std::clamp(x, 0, lit.width - 1)];
  }
  std::ranges::nth_element(levels, levels.begin() + levels.size() / 2);
  return levels[levels.size() / 2];
}

// How many pixels of a row, from x on in the direction `way`, are still and are more like their
// surroundings in the frame than in the background.
int ghost_run(int x, int y, int way, int length, int beside, const Evidence& evidence) {
  const uint8_t *view = evidence.view.read().row(y), *lit = evidence.lit.read().row(y);
  const uint8_t* earlier = evidence.earlier.read().row(y);
  const auto at = [&](int step) { return std::clamp(x + way * step, 0, evidence.lit.width - 1); };
  const int inner = at(2), outline = std::abs(lit[inner] - lit[at(-2)]);
  if (outline < std::max<float>(kEdge, kSharp * std::abs(view[inner] - lit[inner]))) return 0;
  int run = 0;
  for (int step = 0; step < length; ++step, x += way) {
    const int differs = std::abs(view[x] - lit[x]);
    if (std::abs(view[x] - earlier[x]) > kEdge + kStill * differs) break;
    if (differs <= least_above(lit[x])) continue;
    if (kGhostRun * std::abs(view[x] - beside) > std::abs(lit[x] - beside)) break;
    run = step + 1;
  }
  return run;
}

}  // namespace

Component peel(Grey& mask, const Evidence& evidence, bool seek_ghosts) {
  Component ghosts;
  for (const Stretch& whole : find_stretches(mask)) {
    auto [y, left, right] = whole;
    if (seek_ghosts) {
      const int beside = level_beside(whole, evidence.lit);
      left += ghost_run(left, y, 1, right - left, beside, evidence);
      right -= ghost_run(right - 1, y, -1, right - left, beside, evidence);
      ghosts.push_back({y, whole.left, left}), ghosts.push_back({y, right, whole.right});
    }
    if (right - left >= kLeastPeel) {
      left += soft_run(left, y, 1, right - left, evidence);
      if (left < right) right -= soft_run(right - 1, y, -1, right - left, evidence);
    }
    uint8_t* row = mask.write().row(y);
    std::fill(row + whole.left, row + left, 0), std::fill(row + right, row + whole.right, 0);
  }
  return ghosts;
}

Sorted sort_out(const Grey& mask, const Evidence& evidence, bool only_known) {
  const float whole = mask.values.size(), reach = kSwarmReach * std::sqrt(whole);
  std::vector<Candidate> candidates;
  std::vector<Box> boxes, glints;
  for (Component& component : find_components(mask)) {
    const int pixels = area(component);
    if (pixels < kLeastShare / 3 * whole) continue;
    const Box box = boxes.emplace_back(bounds(component));
    const Inside inside = sample_inside(component, pixels, evidence);
    const bool glint =
        pixels < kGlintShare * whole && inside.brighter > kBrighter && !is_upright(box);
    if (glint) glints.push_back(box);
    if (pixels < kLeastShare * whole || (only_known && inside.known < kKnown)) continue;
    candidates.push_back({std::move(component), box, inside, pixels / whole, glint});
  }
  Sorted sorted;
  for (auto& [component, box, inside, share, glint] : candidates) {
    const Outline outline = measure_outline(component, mask, evidence);
    const float sharp = std::max<float>(kEdge, kSharp * inside.differs);
    if (outline.usual > std::max(kGhost * outline.seen, sharp) &&
        inside.moved < kStill * inside.differs) {
      sorted.ghosts.insert(sorted.ghosts.end(), component.begin(), component.end());
      continue;
    }
    if (outline.added < sharp) continue;
    if (glint && count_near(box, glints, reach) >= kSwarm) continue;
    const float restless = std::clamp((inside.limit / inside.least - 1) / kRestless, 0.0f, 1.0f);
    const float contrast = inside.differs / inside.limit;
    const float needed =
        std::lerp(kSmallContrast, kLargeContrast, std::min(share / kLargeShare, 1.f));
    if (contrast < std::lerp(1.0f, needed, restless)) continue;
    // Someone before clutter, or who was there in the first frame, is not novel.
    const bool plain = contrast > std::lerp(kCalmPlain, kPlain, restless);
    if (inside.novel >= kNovelShare || (plain && inside.known > kKnown) ||
        (plain && restless < 1 && is_upright(box) && count_near(box, boxes, reach) < kSwarm)) {
      sorted.subjects.push_back(std::move(component));
    }
  }
  return sorted;
}

}  // namespace kinetrace::track
