// Which subject is in which region of the foreground, or in which of a detector's boxes.
#pragma once

#include <cstdint>
#include <vector>

#include "track/subject.hpp"

namespace kinetrace::track {

// The most subjects that are followed at once.
constexpr int kMostSubjects = 128;

struct Detection {
  Box box;
  float score;  // From 0 to 1.
  std::int64_t id = kNoId;
};

// Both show each subject where it is, and give what is left over and may be someone new.
std::vector<Region> match_regions(std::vector<Subject>& subjects, const Picture& picture,
                                  const std::vector<Region>& found, const Box& frame);
std::vector<Detection> match_detections(std::vector<Subject>& subjects, const Picture& picture,
                                        std::vector<Detection> detections, const Box& frame);

}  // namespace kinetrace::track
