// Whether a candidate has earned a track of its own.
#pragma once

#include "track/clutter.hpp"
#include "track/residents.hpp"
#include "track/subject.hpp"

namespace kinetrace::track {

// What a candidate is judged against.
struct Surroundings {
  const Box& frame;
  const Picture& picture;
  const Residents& residents;
  const Clutter& clutter;
};

// For a region of the foreground: whether it has come from somewhere else, and is neither a part
// of a resident nor like the clutter around it.
bool has_arrived(const Subject& candidate, const Surroundings& around);

// For a detector's boxes, whose mistakes come and go or do not last.
bool has_lasted(const Subject& candidate);

}  // namespace kinetrace::track
