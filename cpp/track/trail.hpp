// The recent past of one track: where it was seen, and what moved in it.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>

#include "track/box.hpp"

namespace kinetrace::track {

// The most seconds between two pictures of a slow camera: one a second, and a look.
constexpr double kLongestRepeat = 1.25;
constexpr std::int64_t kNoId = -1;

// What changed between two looks.
struct Motion {
  double since, time;
  Box box;
  float amount;  // As a share of the picture.
};

class Trail {
 public:
  struct Sighting {
    double time;
    Box box;
  };

  std::int64_t id = kNoId;  // Given when its first frame is settled, so that none is wasted.
  bool arrived = false;
  bool exact = false;  // Its boxes are a user's, and are not smoothed.
  double start = 0;    // The time of its first frame.

  const std::deque<Sighting>& sightings() const { return sightings_; }
  const std::deque<Motion>& motions() const { return motions_; }

  void add(double time, const Box& box);
  void add(Motion motion);
  // Takes over the id of a trail, and what it holds from before this one began.
  void continue_from(const Trail& earlier);
  // Drops what only times before this one need.
  void forget(double before);
  // Drops the sightings after this time, which may have been of someone else.
  void retract(double time);

  // Its box between two sightings, and outside them the nearest one's.
  Box between(double time) const;
  Box smoothed(double time) const;
  // What moves about this time.
  std::optional<Motion> motion_at(double time) const;

 private:
  std::deque<Sighting> sightings_;
  std::deque<Motion> motions_;
  bool brief_ = false;  // Whether the last motion came after a look without any.
};

}  // namespace kinetrace::track
