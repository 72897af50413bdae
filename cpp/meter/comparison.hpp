// What differs between two cut-outs of one place, which have one size.
#pragma once

#include <cstdint>

#include "describe/templates.hpp"
#include "meter/area.hpp"

namespace kinetrace::meter {

// What the camera itself did: the scene moved by (x, y) pixels and became `gain` times as bright.
struct Drift {
  float x = 0, y = 0, gain = 1;
};

// From the tiles in which there is nobody. A value on which they disagree stays as in Drift{}.
// A shift is found up to about two pixels.
Drift find_drift(Plane<const std::uint8_t> before, Plane<const std::uint8_t> after,
                 const People& people);

// Where the pictures differ, leaving out noise, the drift and the other people.
describe::Figure locate_change(Plane<const std::uint8_t> before, Plane<const std::uint8_t> after,
                               const People& people, Drift drift);

}  // namespace kinetrace::meter
