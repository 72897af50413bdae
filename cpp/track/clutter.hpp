// The candidates that came to nothing. Rain, snow and waves make many, and some of those travel.
#pragma once

#include <deque>

#include "track/box.hpp"

namespace kinetrace::track {

class Clutter {
 public:
  void add(const Box& box, double time);
  // How many lately failed near this box, and were not much smaller than it.
  int rivals(const Box& box, double time, const Box& frame) const;

 private:
  struct Failure {
    Box box;
    double time;
  };
  std::deque<Failure> failures_;
};

}  // namespace kinetrace::track
