// One thing that is followed: where it is expected, what it looks like, and where it has been.
#pragma once

#include <optional>
#include <span>

#include "track/appearance.hpp"
#include "track/trail.hpp"

namespace kinetrace::track {

// A Kalman filter of position and velocity along one axis, in pixels and seconds.
struct Axis {
  float position, velocity = 0;
  float position_variance, covariance = 0, velocity_variance;

  // The velocity drifts by `drift` in a second.
  void predict(float seconds, float drift);
  void correct(float measured, float error);
};

class Subject {
 public:
  Subject(const Picture& picture, const Region& found, double time);

  Trail trail;
  Box region;              // The last that it was in, alone or with others.
  bool confirmed = false;  // False for a candidate, which may yet be noise or a limb.

  // Where it is thought to be now.
  Box box() const;
  const Box& first() const { return first_; }
  double born() const { return born_; }
  double age() const { return seen_ - born_; }
  // When it was last seen at all, and when last with a part that no other subject explains.
  double seen() const { return seen_; }
  double seen_apart() const { return seen_apart_; }
  double unseen() const { return time_ - seen_; }
  // Whether it was seen in the look before this one.
  bool in_view() const { return seen_ >= before_; }
  int sightings() const { return sightings_; }
  // The looks since it was born.
  int chances() const { return chances_; }
  // Whether it has been seen often enough for its prediction to be trusted.
  bool firm() const { return confirmed || sightings_ >= 3; }
  // The unit of its distances, in pixels.
  float size() const;
  float area() const { return area_; }
  // How far it has gone since it was born, there and back.
  float path() const { return path_; }
  // The share of its box that it fills.
  float fill() const { return area_ / width_ / height_; }

  // Each frame begins with this, and goes on with at most one of the two ways to see the subject.
  void predict(double time);
  // How unlikely it is that the subject is in `box`, as twice a negative log likelihood. Above
  // `gate` it need not be exact.
  float cost(const Box& box, const Appearance& appearance, std::optional<float> score,
             float gate) const;
  // It is alone in this region. With a detector's `score`, the region is taken to be all of it.
  void see(const Picture& picture, const Region& own, std::optional<float> score, const Box& frame);
  // The place near its prediction that best explains what `others` leave of its region.
  Box search(const Picture& picture, std::span<const Box> others) const;
  void see_among(const Picture& picture, const Box& found, std::span<const Box> others);
  // Where it stood, if it was still when it was last alone.
  const std::optional<Box>& stand() const { return stand_; }
  // It was carried along by someone who passed, and has been there all the time.
  void go_back();
  // A user says that it is here.
  void place(const Box& box);

 private:
  void note(const Box& box);

  Axis x_, y_;
  float width_, height_, area_;
  Appearance appearance_;
  std::optional<float> score_;  // Its boxes' mean of late.
  double time_, born_, seen_, seen_apart_, before_, alone_;
  int sightings_ = 1, chances_ = 1;
  Box first_;
  std::optional<Box> stand_;
  float path_ = 0;
};

}  // namespace kinetrace::track
