#include "track/scene.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"
#include "track/light.hpp"

namespace kinetrace::track {
namespace {

using std::uint8_t;

constexpr double kWorkingPixels = 160'000;
constexpr float kFloor = 12, kSpreads = 2, kShade = 0.08, kGlow = 0.03;
constexpr std::uint8_t kVotes = 13, kNovelLevels = 5, kClose = 3, kStrong = 15;
constexpr float kNovelShare = 0.15, kGhost = 1.5, kEdge = 8, kStill = 0.2;
constexpr float kLevelSeconds = 10, kSpreadSeconds = 20, kUp = 8, kFirst = 3;
constexpr std::uint8_t kPace = 16, kPaceOn = 20, kMargin = 2;
constexpr float kLeastShare = 0.0003;
constexpr double kTick = 0.095, kLongestTick = 1, kChangedSeconds = 1;
constexpr float kSpreadHead = 2, kLevelHead = 1;
constexpr float kMostShare = 0.6f;

void paint(const Component& component, uint8_t value, Grey& mask) {
  for (const auto [y, left, right] : component)
    std::fill_n(mask.write().row(y) + left, right - left, value);
}

int area(const Component& component) {
  int count = 0;
  for (const Stretch& stretch : component) count += stretch.right - stretch.left;
  return count;
}

}  // namespace

Scene::Scene(int height, int width) : height_(height), width_(width) {
  if (height < 1 || width < 1) throw InputError("a frame must have at least one pixel");
  const int scale = std::ceil(std::sqrt(double(height) * width / kWorkingPixels));
  foreground_.scale = scale;
  foreground_.picture = reduced({nullptr, height, width, width}, scale);
  for (Grey* grey : {&foreground_.mask, &foreground_.changed, &above_, &below_, &lightest_,
                     &darkest_, &novel_, &mask_, &scratch_, &spare_}) {
    *grey = foreground_.picture;
  }
}

const Foreground& Scene::push(Plane<const uint8_t> frame, double time, std::span<const Box> held) {
  if (frame.height != height_ || frame.width != width_) throw InputError("the frame size changed");
  if (!std::isfinite(time)) throw InputError("a frame's time must be finite");
  shrink(frame, foreground_.scale, foreground_.picture);
  const Steadiness camera =
      camera_.push(foreground_.picture, std::min(std::abs(time - time_), kLongestTick));
  time_ = time;
  foreground_.cut = camera.cut, foreground_.fixed = camera.fixed;
  if (age_ < 0 || camera.cut || !camera.fixed || changed_ > kChangedSeconds) {
    start(time);
    return foreground_;
  }
  sway_ = find_sway(foreground_.picture, lit_, sway_);
  std::swap(view_, earlier_);
  view_ = earlier_lit_ = lit_;
  undo_sway(foreground_.picture, sway_, view_);
  relight(background_, view_, mask_, lit_);
  compare();
  find_changes();
  find_regions();
  if (std::abs(time - learned_) >= kTick) learn(time, held);
  return foreground_;
}

void Scene::start(double time) {
  background_ = lit_ = view_ = foreground_.picture;
  level_ = rise_ = fall_ = {lit_.height, lit_.width};
  std::ranges::copy(lit_.values, level_.values.begin());
  std::ranges::fill(rise_.values, kFirst);
  std::ranges::fill(fall_.values, kFirst);
  for (Grey* grey : {&mask_, &foreground_.mask, &foreground_.changed})
    std::ranges::fill(grey->values, 0);
  std::ranges::fill(above_.values, kFloor + 8);
  std::ranges::fill(below_.values, kFloor + 8);
  foreground_.regions.clear();
  age_ = changed_ = 0, learned_ = time, sway_ = {};
}

void Scene::compare() {
  const int count = std::ssize(view_.values);
  const uint8_t *view = view_.values.data(), *lit = lit_.values.data();
  const uint8_t *above = above_.values.data(), *below = below_.values.data();
  uint8_t *mask = mask_.values.data(), *scratch = scratch_.values.data(),
          *novel = novel_.values.data();
  const uint8_t levels = kNovelLevels, votes = kVotes, strong = kStrong;
  filter<2>(lit_, lightest_, 2, kMost);
  filter<2>(lit_, darkest_, 2, kLeast);
  filter<5>(above_, scratch_, 5, kMost);
  filter<5>(below_, spare_, 5, kMost);
  const uint8_t *lightest = lightest_.values.data(), *darkest = darkest_.values.data(),
                *spare = spare_.values.data();
#pragma GCC ivdep
  for (int i = 0; i < count; ++i) {
    novel[i] = std::max(excess(excess(view[i], lightest[i]), scratch[i]),
                        excess(excess(darkest[i], view[i]), spare[i])) > levels;
  }
  for (int i = 0; i < count; ++i) {
    const uint8_t beyond = std::max(excess(excess(view[i], lit[i]), above[i]),
                                    excess(excess(lit[i], view[i]), below[i]));
    scratch[i] = (beyond > 0) + (beyond > strong);
  }
  filter<2>(scratch_, mask_, 2, kSum);
  for (int i = 0; i < count; ++i)
    mask[i] = uint8_t(mask[i] + (scratch[i] ? 4 : 0)) >= uint8_t(votes + 4);
  filter<2>(mask_, scratch_, kClose, kMost);
  filter<2>(scratch_, mask_, kClose, kLeast);
}

void Scene::find_changes() {
  const uint8_t *view = view_.values.data(), *earlier = earlier_.values.data();
  const uint8_t *lit = lit_.values.data(), *earlier_lit = earlier_lit_.values.data();
  const uint8_t *above = above_.values.data(), *below = below_.values.data();
  const uint8_t *lightest = lightest_.values.data(), *darkest = darkest_.values.data();
  uint8_t *changed = scratch_.values.data(), *votes = spare_.values.data();
  const int count = std::ssize(view_.values);
#pragma GCC ivdep
  for (int i = 0; i < count; ++i) {
    const uint8_t change = excess(distance(view[i], earlier[i]), distance(lit[i], earlier_lit[i]));
    // Sway by part of a pixel changes the background's edges.
    const uint8_t edge = uint8_t(lightest[i] - darkest[i]) / 4;
    changed[i] = change > std::max(std::min(above[i], below[i]), edge);
  }
  filter<1>(scratch_, spare_, 1, kSum);
  for (int i = 0; i < count; ++i) changed[i] &= votes[i] > 3;
  std::ranges::fill(foreground_.changed.values, 0);
  undo_sway(scratch_, -sway_, foreground_.changed);
}

Scene::Kind Scene::classify(const Component& component) const {
  const int pixels = area(component);
  if (pixels < kLeastShare * mask_.values.size()) return Kind::background;
  int novel = 0, moved = 0, differs = 0, seen = 0, usual = 0, step = 0, outline = 0;
  const int width = mask_.width, height = mask_.height;
  const uint8_t *view = view_.values.data(), *lit = lit_.values.data(), *mask = mask_.values.data();
  for (const auto [y, left, right] : component) {
    for (int x = left; x < right; ++x) {
      const int i = y * width + x;
      novel += novel_.values[i];
      moved += std::abs(view[i] - earlier_.values[i]);
      differs += std::abs(view[i] - lit[i]);
      const auto cross = [&](int way) {
        if (mask[i + way]) return;
        const int in = i - way, out = i + 2 * way;
        seen += std::abs(view[in] - view[out]);
        usual += std::abs(lit[in] - lit[out]);
        step += std::abs(view[in] - lit[in] - view[out] + lit[out]);
        ++outline;
      };
      if (x >= 2 && x < width - 2) cross(-1), cross(1);
      if (y >= 2 && y < height - 2) cross(-width), cross(width);
    }
  }
  if (usual > kGhost * seen && moved < kStill * differs) return Kind::ghost;
  if (novel < kNovelShare * pixels || step < kEdge * outline) return Kind::background;
  return Kind::subject;
}

void Scene::find_regions() {
  const int scale = foreground_.scale;
  std::vector<Region>& regions = foreground_.regions;
  regions.clear();
  ghosts_.clear();
  for (Component& component : find_components(mask_)) {
    const Kind kind = classify(component);
    if (kind != Kind::subject) {
      paint(component, 0, mask_);
      if (kind == Kind::ghost) ghosts_.push_back(std::move(component));
      continue;
    }
    const auto across = [&](int x) -> float {
      return std::clamp((x + sway_.x) * scale, 0, width_);
    };
    const auto down = [&](int y) -> float { return std::clamp((y + sway_.y) * scale, 0, height_); };
    const Box box{across(std::ranges::min(component, {}, &Stretch::left).left),
                  down(component.front().y),
                  across(std::ranges::max(component, {}, &Stretch::right).right),
                  down(component.back().y + 1)};
    if (box.area() > 0)
      regions.push_back({box, std::min(box.area(), float(area(component)) * scale * scale)});
  }
  std::ranges::fill(foreground_.mask.values, 0);
  undo_sway(mask_, -sway_, foreground_.mask);
}

void Scene::learn(double time, std::span<const Box> held) {
  const double seconds = std::clamp(std::abs(time - learned_), kTick, kLongestTick);
  learned_ = time, age_ += seconds;
  const int count = std::ssize(view_.values), scale = foreground_.scale;
  changed_ = std::ranges::count(mask_.values, 1) > kMostShare * count ? changed_ + seconds : 0;

  filter<2>(mask_, scratch_, 2, kMost);
  uint8_t* pace = spare_.values.data();
  const uint8_t* near = scratch_.values.data();
  const uint8_t slow = kPace;
  for (int i = 0; i < count; ++i) pace[i] = near[i] ? slow : 255;
  for (const Box& box : held) {
    const auto place = [&](float at, int shift, int size) -> int {
      return std::fmin(std::fmax(at / scale - shift, 0), size);
    };
    const int left = place(box.left, sway_.x + kMargin, spare_.width),
              right = place(box.right, sway_.x - kMargin, spare_.width);
    const int top = place(box.top, sway_.y + kMargin, spare_.height),
              bottom = place(box.bottom, sway_.y - kMargin, spare_.height);
    for (int y = top; y < bottom; ++y) {
      for (int x = left; x < right; ++x) spare_.write().row(y)[x] = 0;
    }
  }
  for (const Component& ghost : ghosts_) {
    for (const auto [y, left, right] : ghost) {
      for (int i = y * view_.width + left; i < y * view_.width + right; ++i) {
        level_.values[i] =
            (view_.values[i] + 8.f) * (level_.values[i] + 8) / (lit_.values[i] + 8) - 8;
        lit_.values[i] = view_.values[i];
      }
    }
  }

  const float level_rate = seconds / std::min<double>(age_ + kLevelHead, kLevelSeconds);
  const float spread_rate = seconds / std::min<double>(age_ + kSpreadHead, kSpreadSeconds);
  const float up = std::min(kUp, 1 / spread_rate), clip = kPaceOn, floor = kFloor,
              spreads = kSpreads, shade = kShade, glow = kGlow;
  const uint8_t *view = view_.values.data(), *lit = lit_.values.data();
  float *level = level_.values.data(), *rise = rise_.values.data(), *fall = fall_.values.data();
  uint8_t *background = background_.values.data(), *above = above_.values.data(),
          *below = below_.values.data();
#pragma GCC ivdep
  for (int i = 0; i < count; ++i) {
    const float weight = pace[i] * (1 / 255.0f), change = view[i] - lit[i];
    level[i] += level_rate * (lit[i] - level[i] + weight * change);
    const auto follow = [&](float spread, float seen) {
      const float step = std::max(seen, 0.0f) - spread;
      return spread + spread_rate * weight * std::max(step, up * std::min(step, clip));
    };
    rise[i] = follow(rise[i], change), fall[i] = follow(fall[i], -change);
    const auto byte = [](float value) { return static_cast<int>(std::min(value + 0.5f, 255.0f)); };
    background[i] = byte(std::max(level[i], 0.f));
    above[i] = byte(std::max(floor + glow * level[i], spreads * rise[i]));
    below[i] = byte(std::max(floor + shade * level[i], spreads * fall[i]));
  }
}

}  // namespace kinetrace::track
