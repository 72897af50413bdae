#include "track/clutter.hpp"

#include <algorithm>
#include <cmath>

#include "track/geometry.hpp"
#include "track/tune.hpp"

namespace kinetrace::track {
namespace {

#define kSeconds T(cseconds, 15)
constexpr std::size_t kMostFailures = 1024;

}  // namespace

void Clutter::add(const Box& box, double time) {
  failures_.push_back({box, time});
  while (failures_.size() > kMostFailures || failures_.front().time < time - kSeconds) {
    failures_.pop_front();
  }
}

int Clutter::rivals(const Box& box, double time, const Box& frame) const {
  const float reach = T(creach, 0.25) * std::hypot(frame.width(), frame.height());
  return std::ranges::count_if(failures_, [&](const Failure& failure) {
    const float x = centre_x(failure.box) - centre_x(box),
                y = centre_y(failure.box) - centre_y(box);
    return failure.time >= time - kSeconds && T(carea, 3) * failure.box.area() >= box.area() &&
           x * x + y * y <= reach * reach;
  });
}

}  // namespace kinetrace::track
