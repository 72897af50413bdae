#include "track/subject.hpp"

#include <algorithm>
#include <cmath>

#include "track/geometry.hpp"
#include "track/residents.hpp"
#include "track/tune.hpp"

namespace kinetrace::track {
namespace {

// Distances are in the subject's own heights, and times in seconds.
#define kError T(kError, 0.06)
#define kSharedError T(kSharedError, 0.09)
#define kFirstSpeed T(kFirstSpeed, 1.2)
#define kDrift T(kDrift, 0.5)
#define kUpright T(kUpright, 0.6)
#define kSizeSeconds T(kSizeSeconds, 0.5)
#define kDoubtSeconds T(kDoubtSeconds, 2)
#define kAppearanceSeconds T(kAppearanceSeconds, 1)
#define kYouth T(kYouth, 0.5)

float square(float value) { return value * value; }
float ratio(float a, float b) { return std::max(a / b, b / a); }

// The centre nearest to `expected` at which a length lies within a span, or the span within it.
float aligned(float expected, float length, float low, float high) {
  const float middle = (low + high) / 2, slack = std::abs(high - low - length) / 2;
  return std::clamp(expected, middle - slack, middle + slack);
}

// How far both ends of a span moved the same way, so that growing is not travelling. An end that
// is at the frame's edge cannot be seen to move.
float shift(float low, float high, float new_low, float new_high, float limit) {
  const float a = new_low - low, b = new_high - high;
  if (low <= 0 && new_low <= 0) return b;
  if (high >= limit && new_high >= limit) return a;
  return a * b <= 0 ? 0 : std::abs(a) < std::abs(b) ? a : b;
}

}  // namespace

void Axis::predict(float seconds, float drift) {
  const float noise = square(drift) * seconds;
  position += velocity * seconds;
  position_variance += seconds * (2 * covariance + seconds * (velocity_variance + noise / 3));
  covariance += seconds * (velocity_variance + noise / 2);
  velocity_variance += noise;
}

void Axis::correct(float measured, float error) {
  const float total = position_variance + square(error), surprise = measured - position;
  position += position_variance / total * surprise;
  velocity += covariance / total * surprise;
  velocity_variance = std::max(0.0f, velocity_variance - square(covariance) / total);
  covariance *= square(error) / total;
  position_variance *= square(error) / total;
}

Subject::Subject(const Picture& picture, const Region& found, double time)
    : region(found.box),
      width_(found.box.width()),
      height_(found.box.height()),
      area_(found.area),
      appearance_(picture, found.box),
      time_(time),
      born_(time),
      seen_(time),
      seen_apart_(time),
      before_(time),
      alone_(time),
      first_(found.box) {
  trail.start = time;
  trail.add(time, found.box);
  const float error = square(kError * size()), speed = square(kFirstSpeed * size());
  x_ = {centre_x(found.box), 0, error, 0, speed};
  y_ = {centre_y(found.box), 0, error, 0, square(kUpright) * speed};
}

Box Subject::box() const { return around(x_.position, y_.position, width_, height_); }

float Subject::size() const { return std::max(height_, width_); }

float Subject::distance() const {
  return std::hypot(x_.position - centre_x(first_), y_.position - centre_y(first_));
}

bool Subject::has_travelled(const Box& frame, Caution caution) const {
  const bool wary = caution != Caution::none;
  // Among drops, flakes and waves only a walker counts, or something large.
  const bool may_be_anything = caution != Caution::much || area_ >= T(large, 0.01) * frame.area();
  const auto& seen = trail.sightings();
  const Box& last = seen.back().box;
  const auto travel = [&](const Box& from) {
    return std::pair(shift(from.left, from.right, last.left, last.right, frame.right),
                     shift(from.top, from.bottom, last.top, last.bottom, frame.bottom));
  };
  const float least = T(leasttravel, 0.02) * std::hypot(frame.width(), frame.height());
  const auto [across, down] = travel(first_);
  const float far = std::hypot(across, down);
  const bool straight = may_be_anything && far >= T(straight, 0.7) * path_;
  // What is fast may cross the whole picture before its trial is over.
  if (straight && sightings_ >= 3 && far >= std::max(2 * size(), frame.width() / 3)) return true;
  // A vehicle that is close is as long as its way across the picture.
  if (straight && sightings_ >= 3 && !wary && area_ >= T(large, 0.01) * frame.area() &&
      fill() >= T(lfill, 0.5) &&
      far >= frame.width() * std::max<float>(T(lfar, 0.15), T(lspeed, 0.15) * (seen_ - born_))) {
    return true;
  }
  if (seen_ - born_ < kTrial - 0.11) return false;
  const float sizes = wary                          ? T(farwary, 3)
                      : touches_edge(first_, frame) ? T(faredge, 0.4)
                                                    : T(far, 1.5);
  if (straight && far >= std::max((wary ? 3 : 1) * least, sizes * size())) return true;

  // A walker is upright and keeps their height, which a limb or a bending back does not.
  const auto from =
      std::ranges::lower_bound(seen, seen_ - T(window, 1.3), {}, &Trail::Sighting::time);
  float path = 0, shortest = last.height(), tallest = shortest;
  for (auto at = from; at + 1 != seen.end(); ++at) {
    path += std::hypot(centre_x(at[1].box) - centre_x(at->box),
                       centre_y(at[1].box) - centre_y(at->box));
    shortest = std::min(shortest, at[1].box.height()),
    tallest = std::max(tallest, at[1].box.height());
  }
  const auto [sideways, upwards] = travel(from->box);
  const float walked = std::hypot(sideways, T(upwards, 0.7) * upwards);
  if (!may_be_anything && std::abs(sideways) < T(muchwalk, 0.6) * height_) return false;
  return height_ >= T(upright, 1.1) * width_ && tallest <= T(steady, 1.4) * shortest &&
         walked >=
             std::max<float>((wary ? 2 : 1) * least, (wary ? 2 : 1) * T(walked, 0.25) * height_) &&
         walked >= T(wstraight, 0.6) * path;
}

void Subject::predict(double time) {
  const float seconds = time - time_;
  x_.predict(seconds, kDrift * size());
  y_.predict(seconds, kUpright * kDrift * size());
  before_ = time_, time_ = time;
  chances_ = std::min(chances_ + 1, 1 << 20);
}

float Subject::cost(const Box& box, const Appearance& appearance, std::optional<float> score,
                    float gate) const {
  // A box of another size may be a part of the subject, so its centre says less.
  const auto along = [&](const Axis& axis, float centre, float growth) {
    const float least = square((score ? T(dgateerr, 0.07) : T(gateerr, 0.1)) * size());
    const float variance = axis.position_variance + least;
    return square(centre - axis.position) / (variance + square(T(grow, 0.3) * growth)) +
           std::log(variance / least);
  };
  const float distance = along(x_, centre_x(box), box.width() - width_) +
                         along(y_, centre_y(box), box.height() - height_);
  if (distance > gate) return distance;
  // Of two who overlap, a detector is surer of the one in front.
  const float doubt =
      score && score_ ? std::min<float>(square((*score - *score_) / T(ss, 0.3)), T(smost, 5)) : 0;
  return distance + doubt + square(std::log(box.height() / height_) / T(hs, 0.22)) +
         square(std::log(box.width() / width_) / T(ws, 0.5)) +
         appearance_.distance(appearance) / T(look, 6);
}

void Subject::see(const Picture& picture, const Region& own, std::optional<float> score,
                  const Box& frame) {
  const bool exact = score.has_value();
  const Box& found = own.box;
  const float seconds = time_ - seen_;
  const bool at_edge = touches_edge(found, frame);
  const bool young = time_ - born_ < kYouth || sightings_ < 3;
  // A change of pose keeps the area, and a stride keeps the height. Otherwise a part is hidden,
  // or something else has joined it.
  const bool whole =
      exact || at_edge || young || ratio(own.area, area_) < T(area, 1.25) ||
      (ratio(found.height(), height_) < T(hr, 1.15) && ratio(found.width(), width_) < T(wr, 1.5));
  const float doubt = own.area > area_ ? T(growdoubt, 1.5) : kDoubtSeconds;
  const float pace = !whole ? doubt : (young || at_edge) && !exact ? T(quick, 0.08) : kSizeSeconds;
  const float share = 1 - std::exp(-std::min(seconds, 0.5f) / pace);
  width_ = std::lerp(width_, found.width(), share);
  height_ = std::lerp(height_, found.height(), share);
  area_ = std::lerp(area_, own.area, share);
  if (score) score_ = std::lerp(score_.value_or(*score), *score, share);

  const Box& last = trail.sightings().back().box;
  Box shown = found;
  if (whole) {
    // A detector errs alike in frames that are close, so many say no more than a few.
    const float error =
        kError * size() * std::sqrt(std::max<float>(T(alike, 0.08) / std::max(seconds, 0.01f), 1));
    x_.correct(centre_x(found), error);
    y_.correct(centre_y(found), error);
    const float novelty =
        std::max<float>(1.0f / (sightings_ + 1), std::min(seconds, 0.25f) / kAppearanceSeconds);
    appearance_.blend(Appearance(picture, found), novelty);
  } else {
    const float x = aligned(x_.position, width_, found.left, found.right);
    const float y = aligned(y_.position, height_, found.top, found.bottom);
    x_.correct(x, kSharedError * size());
    y_.correct(y, kSharedError * size());
    shown = around(x, y, width_, height_);
  }
  path_ += std::hypot(centre_x(shown) - centre_x(last), centre_y(shown) - centre_y(last));
  alone_ = seen_apart_ = time_;
  const bool stands = !young && std::hypot(x_.velocity, y_.velocity) < T(stands, 0.25) * size();
  stand_ = stands ? std::optional(box()) : std::nullopt;
  note(shown);
}

Box Subject::search(const Picture& picture, std::span<const Box> others) const {
  const float least = square(T(searcherr, 0.08) * size());
  const float variance_x = x_.position_variance + least, variance_y = y_.position_variance + least;
  const auto merit = [&](float x, float y) {
    const float stray = square(x - x_.position) / variance_x + square(y - y_.position) / variance_y;
    return appearance_.fit(picture, around(x, y, width_, height_), others).score -
           T(prior, 0.05) * stray;
  };
  float x = aligned(x_.position, width_, region.left, region.right);
  float y = aligned(y_.position, height_, region.top, region.bottom);
  float best = merit(x, y);
  for (const float step : {0.16f, 0.08f, 0.04f, 0.02f}) {
    const float from_x = x, from_y = y, reach = step * height_;
    for (const auto& [dx, dy] : {std::pair{-1, 0}, {1, 0}, {0, -1}, {0, 1}}) {
      const float to_x = from_x + dx * reach, to_y = from_y + dy * reach;
      if (const float found = merit(to_x, to_y); found > best) best = found, x = to_x, y = to_y;
    }
  }
  return around(x, y, width_, height_);
}

void Subject::see_among(const Picture& picture, const Box& found, std::span<const Box> others) {
  const Appearance::Fit fit = appearance_.fit(picture, found, others);
  if (fit.shown < T(shown, 0.4)) return;
  const bool apart = fit.own >= T(own, 0.3);
  const float error = (apart ? 1 : T(hiddenerr, 3)) * kSharedError * size();
  x_.correct(centre_x(found), error);
  y_.correct(centre_y(found), error);
  // A candidate that is never alone is a part of someone else.
  if (apart && (confirmed || time_ - alone_ <= T(sharefor, 0.6))) seen_apart_ = time_;
  note(found);
}

void Subject::go_back() {
  x_.position = centre_x(*stand_), y_.position = centre_y(*stand_);
  x_.velocity = y_.velocity = 0;
  trail.retract(alone_);
}

void Subject::note(const Box& box) {
  seen_ = time_;
  sightings_ = std::min(sightings_ + 1, 1 << 20);
  trail.add(time_, box);
}

void Subject::place(const Box& box) {
  x_.position = centre_x(box), y_.position = centre_y(box);
  width_ = box.width(), height_ = box.height();
  seen_apart_ = time_;
  note(box);
}

}  // namespace kinetrace::track
