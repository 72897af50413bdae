// What the test programs share: assertions, and videos in every layout that a view allows.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "core/view.hpp"
#include "kernels/dispatch.hpp"

#define CHECK(condition) \
  ((condition) ? void() : ::kinetrace::tests::fail(#condition, __FILE__, __LINE__))

namespace kinetrace::tests {

[[noreturn]] inline void fail(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "%s:%d: on %s, failed: %s\n", file, line, kernels::active_target().c_str(),
               condition);
  std::exit(EXIT_FAILURE);
}

template <class Error, class Body>
bool throws(const Body& body) {
  try {
    body();
  } catch (const Error&) {
    return true;
  }
  return false;
}

template <class Body>
void on_every_target(const Body& body) {
  for (const auto& name : kernels::available_targets()) {
    kernels::select_target(name);
    body();
  }
}

// The same sequence on every run.
inline int random_int(int low, int high) {
  static std::minstd_rand engine;
  return low + static_cast<int>(engine() % (high - low + 1));
}

enum class Layout { packed, padded, reversed };
constexpr Layout kLayouts[] = {Layout::packed, Layout::padded, Layout::reversed};

// Frames of random values. The memory ends with the last pixel, so AddressSanitizer sees overruns.
template <class T>
class Frames {
 public:
  Frames(int frames, int height, int width, Layout layout, int low = 0, int high = 255) {
    const int gap = layout == Layout::padded ? 3 : 0;
    const std::ptrdiff_t row = width + gap, frame = row * height;
    memory_ = std::vector<T>(frames * frame - gap);
    for (T& value : memory_) value = static_cast<T>(random_int(low, high));
    view_ = {memory_.data(), frames, height, width, frame, row};
    if (layout == Layout::reversed) {
      view_ = {memory_.data() + memory_.size() - width, frames, height, width, -frame, -row};
    }
  }
  Frames(const Frames&) = delete;

  T& operator()(int t, int y, int x) const { return view_.frame(t).row(y)[x]; }
  Plane<T> plane() const { return view_.frame(0); }

  // Frames `first` to `end`, the last left out.
  template <class U = T>
  Video<U> video(int first, int end) const {
    return {view_.frame(first).data, end - first,     view_.height, view_.width,
            view_.frame_stride,      view_.row_stride};
  }
  Video<const T> read(int first, int end) const { return video<const T>(first, end); }

 private:
  std::vector<T> memory_;
  Video<T> view_;
};

}  // namespace kinetrace::tests
