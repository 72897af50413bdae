#include "track/regions.hpp"

#include <array>
#include <cmath>
#include <cstdlib>

#include "track/shadow.hpp"

namespace kinetrace::track {
namespace {

using std::uint8_t;

// The least subject, and the least part that is counted at all, as shares of the picture.
constexpr float kLeastShare = 0.0003f, kLeastCounted = 0.0001f;
// A component is judged by this many of its pixels.
constexpr int kSamples = 48;
// A pixel is novel if it is this many levels past the limits of all that is within kNear pixels.
constexpr int kNovelLevels = 5, kNear = 5;
// A subject needs this share of novel pixels, if it is small and if it has kLargeShare.
constexpr float kSmallNovel = 0.15f, kLargeNovel = 0.06f, kLargeShare = 0.015f;
// Contrast is a component's difference over its limit. Without novel pixels it needs this much in
// a calm place and in a restless one, and kMarked if it is neither known nor upright.
constexpr float kCalmPlain = 1.4f, kPlain = 2, kMarked = 3;
// A component is known if this share of it was a subject in the last frame.
constexpr float kKnown = 0.3f;
// An outline is a step of this many levels, and of this share of the difference inside it.
constexpr int kEdge = 8, kRim = 2;
constexpr float kSharp = 0.33f;
// Where the limits are this much over the least, the place is restless.
constexpr float kRestless = 0.5f;
// The contrast that is needed there, of a small component and of a large one.
constexpr float kSmallContrast = 1.9f, kLargeContrast = 1.4f;
// A ghost's outline is kSureGhost times as strong in the background as in the frame. One that
// blends in needs only kLikelyGhost, or kGhost if it touches something that moves.
constexpr float kSureGhost = 2, kLikelyGhost = 1.1f, kGhost = 1.5f;
// From frame to frame, less than this share of a ghost's pixels move.
constexpr float kStill = 0.12f;
// Less than this many pixels are not peeled, as a blurred outline is as wide.
constexpr int kLeastPeel = 6;
// A wave is flat and has under kWaveShare of the picture, or is a glint: mostly brighter than the
// background, not upright, and under kGlintShare.
constexpr float kFlat = 1.8f, kWaveShare = 0.04f, kBrighter = 0.6f, kGlintShare = 0.004f;
// Components are neighbours within this share of the picture's size.
constexpr float kReach = 0.25f;

// Calls `visit` with a pixel just inside and one just outside each place of a component's outline,
// and the step along the outline. Places that border on another part of the mask `all`, or are
// within kRim pixels of the picture's edge, are left out. Returns how many there were.
int for_outline(const Component& component, const Grey& all, const auto& visit) {
  const int width = all.width;
  int length = 0;
  const auto cross = [&](int i, int way, int along) {
    if (!all.values[i + way]) visit(i - way, i + 2 * way, along), ++length;
  };
  for (const auto [y, left, right] : component) {
    if (y < kRim || y >= all.height - kRim) continue;
    const int first = y * width + std::max(left, kRim);
    const int last = y * width + std::min(right, width - kRim) - 1;
    if (first <= last) cross(first, -1, width), cross(last, 1, width);
    for (int i = first; i <= last; ++i) cross(i, -width, 1), cross(i, width, 1);
  }
  return length;
}

// The mean step across the outline in the frame's difference from the background.
float added_step(const Component& component, const Grey& all, const Evidence& evidence) {
  const uint8_t *view = evidence.view.values.data(), *lit = evidence.lit.values.data();
  int sum = 0;
  const int length = for_outline(component, all, [&](int in, int out, int) {
    sum += std::abs(view[in] - lit[in] - view[out] + lit[out]);
  });
  return float(sum) / std::max(length, 1);
}

// The mean step across the outline in a picture. Texture cancels along the outline.
float step_in(const Grey& picture, const Component& component, const Grey& all) {
  const uint8_t* levels = picture.values.data();
  int sum = 0;
  const int length = for_outline(component, all, [&](int in, int out, int along) {
    int step = 0;
    for (int i = -kRim; i <= kRim; ++i) step += levels[in + i * along] - levels[out + i * along];
    sum += std::abs(step);
  });
  return float(sum) / std::max(length * (2 * kRim + 1), 1);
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
  float novel = 0;     // The share that is novel.
  float known = 0;     // The share that was a subject's in the last frame.
  float brighter = 0;  // The share that is brighter than the background.
  float moved = 0;     // The share that changed since the last frame.
  float differs = 0;   // The levels from the background.
  float limit = 0;     // The levels at which foreground begins.
  float least = 0;     // The same in a place that never varies.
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
      inside.moved += share * (std::abs(level - evidence.earlier.values[i]) >
                               std::max(evidence.above.values[i], evidence.below.values[i]));
      inside.differs += share * std::abs(change);
      inside.brighter += share * (change > 0);
      inside.least += share * (change > 0 ? least_above : least_below)(level - change);
      inside.limit += share * (change > 0 ? evidence.above : evidence.below).values[i];
    }
    passed += right - left;
  }
  return inside;
}

bool is_upright(const Box& box) {
  return box.width() > 4 && box.height() > 1.5f * box.width() && box.height() < 5 * box.width();
}

struct Candidate {
  Component component;
  Box box;
  Inside inside;
  float share;  // Of the picture.

  bool is_wavelike() const {
    return (share < kWaveShare && box.width() > kFlat * box.height()) ||
           (share < kGlintShare && inside.brighter > kBrighter && !is_upright(box));
  }

  // Whether it differs by more than leaves, water and noise do in its place.
  bool stands_out(const auto& is_alone) const {
    const float restless = std::clamp((inside.limit / inside.least - 1) / kRestless, 0.0f, 1.0f);
    const float contrast = inside.differs / inside.limit, size = std::min(share / kLargeShare, 1.f);
    if (contrast < std::lerp(1.0f, std::lerp(kSmallContrast, kLargeContrast, size), restless)) {
      return false;
    }
    if (inside.novel >= std::lerp(kSmallNovel, kLargeNovel, size)) return true;
    // Someone before clutter, or who was there in the first frame, is not novel.
    if (contrast < std::lerp(kCalmPlain, kPlain, restless)) return false;
    return inside.known > kKnown ||
           ((contrast > kMarked || (restless < 1 && is_upright(box))) && is_alone());
  }
};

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

// Whether a component is more like its surroundings in the frame than in the background.
bool blends_in(const Component& component, const Evidence& evidence) {
  std::int64_t seen = 0, usual = 0;
  for (const Stretch& stretch : component) {
    const int beside = level_beside(stretch, evidence.lit);
    for (int x = stretch.left; x < stretch.right; ++x) {
      seen += std::abs(evidence.view.read().row(stretch.y)[x] - beside);
      usual += std::abs(evidence.lit.read().row(stretch.y)[x] - beside);
    }
  }
  return usual > kGhost * seen;
}

// For a still component, whose outline must be at least `sharp`.
bool is_ghost(const Component& component, const Grey& all, const Evidence& evidence, float sharp) {
  const float usual = step_in(evidence.lit, component, all);
  if (usual <= sharp) return false;
  const float seen = step_in(evidence.view, component, all);
  return usual > kSureGhost * seen ||
         (usual > kLikelyGhost * seen && blends_in(component, evidence));
}

}  // namespace

void peel(Grey& mask, const Evidence& evidence) {
  for (const auto [y, left, right] : find_stretches(mask)) {
    if (right - left < kLeastPeel) continue;
    const int first = left + soft_run(left, y, 1, right - left, evidence);
    const int end = right - soft_run(right - 1, y, -1, right - first, evidence);
    std::uint8_t* row = mask.write().row(y);
    std::fill(row + left, row + first, 0), std::fill(row + end, row + right, 0);
  }
}

Component cut_off_ghosts(Grey& mask, const Evidence& evidence) {
  Grey moved = mask, still = mask;
  const int count = std::ssize(mask.values);
  const uint8_t *view = evidence.view.values.data(), *earlier = evidence.earlier.values.data();
  const uint8_t* inside = mask.values.data();
  uint8_t* marks = still.values.data();
  for (int i = 0; i < count; ++i) marks[i] = distance(view[i], earlier[i]) > least_above(view[i]);
  filter<1>(still, moved, 1, kMost);
  const uint8_t* near = moved.values.data();
  for (int i = 0; i < count; ++i) marks[i] = inside[i] > near[i];
  Component ghosts;
  for (const Component& part : find_components(still)) {
    if (area(part) < kLeastCounted * count) continue;
    const float usual = step_in(evidence.lit, part, mask);
    if (usual > kEdge && usual > kGhost * step_in(evidence.view, part, mask) &&
        blends_in(part, evidence)) {
      ghosts.insert(ghosts.end(), part.begin(), part.end());
    }
  }
  paint(ghosts, 0, mask);
  return ghosts;
}

Sorted sort_out(const Grey& mask, const Evidence& evidence, bool only_known, Waves& waves) {
  const float whole = mask.values.size(), reach = kReach * std::sqrt(whole);
  std::vector<Candidate> candidates;
  std::vector<Box> boxes, wavelike;
  for (Component& component : find_components(mask)) {
    const int pixels = area(component);
    if (pixels < kLeastCounted * whole) continue;
    const Box box = boxes.emplace_back(bounds(component));
    const Inside inside = sample_inside(component, pixels, evidence);
    candidates.push_back({std::move(component), box, inside, pixels / whole});
    if (candidates.back().is_wavelike()) wavelike.push_back(box);
  }
  Sorted sorted;
  for (Candidate& candidate : candidates) {
    const Inside& inside = candidate.inside;
    if (candidate.share < kLeastShare || (only_known && inside.known < kKnown)) continue;
    if (candidate.is_wavelike() && waves.include(candidate.box, wavelike, reach)) continue;
    Component& component = candidate.component;
    const float sharp = std::max<float>(kEdge, kSharp * inside.differs);
    const auto is_alone = [&] { return !is_in_swarm(candidate.box, boxes, reach); };
    if (inside.moved < kStill && is_ghost(component, mask, evidence, sharp)) {
      sorted.ghosts.insert(sorted.ghosts.end(), component.begin(), component.end());
    } else if (candidate.stands_out(is_alone) && added_step(component, mask, evidence) >= sharp) {
      trim_shadow(component, evidence.view, evidence.lit);
      if (!component.empty()) sorted.subjects.push_back(std::move(component));
    }
  }
  return sorted;
}

}  // namespace kinetrace::track
