// All that the `motion` and `growth` methods measure in pixels, for any run of the frames pushed.
// tests/support/measures.py states the same in NumPy.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <vector>

#include "core/image.hpp"
#include "core/parallel.hpp"
#include "describe/camera.hpp"
#include "describe/masks.hpp"
#include "kernels/kernels.hpp"
#include "motion/exposure.hpp"
#include "motion/search.hpp"

namespace kinetrace::meter {

// What to measure, beside a window's times, background and masks.
struct Request {
  kernels::Subtraction subtraction;
  // Which of so many frames the background is the median of.
  std::function<std::vector<std::size_t>(std::size_t)> draw;
  bool motion = false;
  bool moves = false;
  bool frames = false;
};

// Everything here is about the frames that are kept, which are those that are not repeats.
struct Window {
  std::vector<double> times;
  Image<std::uint8_t> background;
  describe::Masks masks;

  // `motion`, for each frame but the first. Vectors are in units of 1 / kUnitsPerPixel.
  std::vector<std::int16_t> vectors;
  std::vector<describe::Camera> cameras;
  std::vector<std::uint8_t> edges;
  // Whether anything moves, as ClipWatcher tells.
  bool moves = false;
  // With their exposure steadied.
  std::vector<std::uint8_t> frames;
};

// A window depends on no frame outside it, so it equals what a new meter gives for the same frames.
// A new meter holds nothing, and the search takes its memory at the first window that needs it.
// One call at a time.
class Meter {
 public:
  // Copies the frame. Frames have one size, and their times do not go back.
  void push(Plane<const std::uint8_t> frame, double time);
  void forget(double before);
  // Of the frames with start <= time < end, of which there must be two.
  Window window(const Run& run, double start, double end, const Request& request);

  // How many searches all the windows have taken.
  std::int64_t searches() const { return searches_; }

 private:
  // The search into a frame, kept for the next window that comes to the frame in the same way.
  struct Motion {
    std::int64_t from = -1;  // the number of the frame before
    motion::Hints given, left;
    std::vector<std::int16_t> vectors;
    double amount = 0;
    describe::Camera camera{};
  };

  struct Frame {
    std::int64_t number;
    double time;
    Image<std::uint8_t> pixels;
    double changed_share;  // since the frame pushed before it
    motion::Patches patches;
    Motion motion{};
    Image<std::uint8_t> edges{};
  };
  using Frames = std::vector<Frame*>;

  void search(const Run& run, const Frames& frames);
  void add_motion(const Run& run, Frames& frames, Window& window);
  static void add_masks(const Run& run, const Frames& frames, const Request& request,
                        Window& window);

  std::deque<Frame> frames_;
  std::unique_ptr<motion::MotionSearch> search_;
  std::int64_t pushed_ = 0, searches_ = 0;
};

}  // namespace kinetrace::meter
