#include "meter/meter.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "describe/edges.hpp"
#include "describe/tubes.hpp"
#include "meter/movement.hpp"
#include "meter/repeats.hpp"
#include "motion/background.hpp"
#include "motion/change.hpp"
#include "motion/exposure.hpp"

namespace kinetrace::meter {
namespace {

using std::size_t;
using std::uint8_t;
using Picture = Plane<const uint8_t>;

// Takes out the frames that `find` calls repeats, from the value of each frame but the first.
template <class Frame>
void drop_repeats(std::vector<Frame*>& frames, const auto& find, const auto& value) {
  std::vector<double> values;
  for (size_t t = 1; t < frames.size(); ++t) values.push_back(value(*frames[t]));
  const std::vector<bool> repeats = find(values);
  size_t kept = 1;
  for (size_t t = 1; t < frames.size(); ++t) {
    if (!repeats[t - 1]) frames[kept++] = frames[t];
  }
  frames.resize(kept);
}

template <class T>
void append(std::vector<T>& to, const std::vector<T>& values) {
  to.insert(to.end(), values.begin(), values.end());
}

}  // namespace

void Meter::push(Picture frame, double time) {
  if (frame.height < 1 || frame.width < 1) throw InputError("a frame must have pixels");
  if (!std::isfinite(time) || (!frames_.empty() && time < frames_.back().time)) {
    throw InputError("a frame's time must be finite, and not before that of the frame before");
  }
  Image<uint8_t> pixels(frame);
  const Image<uint8_t>& before = frames_.empty() ? pixels : frames_.back().pixels;
  const double share = motion::changed_share(before.read(), pixels.read(), kRepeatLevels);
  frames_.push_back({pushed_++, time, std::move(pixels), share, motion::sample_patches(frame)});
}

void Meter::forget(double before) {
  while (!frames_.empty() && frames_.front().time < before) frames_.pop_front();
  if (frames_.empty()) search_.reset();  // The next frame may have another size.
}

Window Meter::window(const Run& run, double start, double end, const Request& request) {
  Frames frames;
  for (Frame& frame : frames_) {
    if (start <= frame.time && frame.time < end) frames.push_back(&frame);
  }
  if (frames.size() < 2) throw InputError("a window needs at least two frames");
  drop_repeats(frames, slow_repeats, [](const Frame& frame) { return frame.changed_share; });

  Window window;
  if (request.motion) add_motion(run, frames, window);
  for (const Frame* frame : frames) window.times.push_back(frame->time);
  if (request.moves) {
    ClipWatcher watcher;
    const auto shows_movement = [&](const Frame* frame) {
      run.poll();
      return watcher.push(frame->pixels.read(), frame->time);
    };
    window.moves = std::ranges::any_of(frames, shows_movement) ||
                   watcher.finish(frames.back()->pixels.read(), frames.back()->time);
  }
  add_masks(run, frames, request, window);
  return window;
}

// The search takes hints from the frame before, and a window's first frame has none to give. So a
// window searches again from its start, until it leaves the hints that an earlier window left at
// the same frame. That nearly always takes one frame. From there on the two windows agree.
void Meter::search(const Run& run, const Frames& frames) {
  if (!search_)
    search_ =
        std::make_unique<motion::MotionSearch>(frames[0]->pixels.height, frames[0]->pixels.width);
  motion::MotionSearch& search = *search_;
  const motion::Hints none;
  bool in_step = false;
  for (size_t t = 1; t < frames.size(); ++t) {
    const Frame& before = *frames[t - 1];
    const motion::Hints& hints = t > 1 ? before.motion.left : none;
    Motion& found = frames[t]->motion;
    if (found.from == before.number && found.given == hints) {
      in_step = false;
      continue;
    }
    // The search is blind to gradual changes of light. After a sudden one, it is given the frame
    // before as it would be in the new light.
    const Picture pixels = frames[t]->pixels.read();
    if (const auto exposure = motion::find_exposure(before.patches, frames[t]->patches)) {
      Image<uint8_t> relit = before.pixels;
      motion::undo_exposure(*exposure, relit.write(), pixels);
      search.resume(relit.read(), hints);
    } else if (!in_step) {
      search.resume(before.pixels.read(), hints);
    }
    in_step = true;
    const Image<float> field = search.step(pixels);
    std::vector<std::int16_t> vectors(field.values.size());
    std::int64_t amount = 0;
    for (size_t i = 0; i < vectors.size(); ++i) {
      const int units = static_cast<int>(field.values[i] * describe::kUnitsPerPixel);
      vectors[i] = std::clamp(units, -32767, 32767);
      amount += std::abs(units);
    }
    found = {before.number,      hints,          search.hints(),
             std::move(vectors), double(amount), describe::fit_camera(field.read())};
    ++searches_;
    run.poll();
  }
}

// Motion is measured in the frames as they came. A steadied frame depends on the window's
// background, so windows could share nothing.
void Meter::add_motion(const Run& run, Frames& frames, Window& window) {
  search(run, frames);
  drop_repeats(frames, brief_repeats, [](const Frame& frame) { return frame.motion.amount; });
  const int rows = count_blocks(frames[0]->pixels.height);
  const int columns = count_blocks(frames[0]->pixels.width);
  window.vectors.reserve(frames.size() * rows * columns * 2);
  window.edges.reserve(frames.size() * rows * columns * describe::kEdgeBins);
  for (Frame* frame : std::span(frames).subspan(1)) {
    if (frame->edges.values.empty()) {
      frame->edges = {rows, columns * describe::kEdgeBins};
      describe::edge_histograms(frame->pixels.read(), frame->edges.write());
    }
    append(window.vectors, frame->motion.vectors);
    append(window.edges, frame->edges.values);
    window.cameras.push_back(frame->motion.camera);
    run.poll();
  }
}

void Meter::add_masks(const Run& run, const Frames& frames, const Request& request,
                      Window& window) {
  const int height = frames[0]->pixels.height, width = frames[0]->pixels.width;
  const std::vector<size_t> drawn = request.draw(frames.size());
  std::vector<std::optional<motion::Exposure>> exposures(frames.size());
  Image<uint8_t> first_median;
  // A frame at the background's exposure. Only one that has to change is copied, into `room`.
  const auto steadied = [&](size_t t, Image<uint8_t>& room) {
    if (!exposures.at(t)) return frames[t]->pixels.read();
    room = frames[t]->pixels;
    motion::undo_exposure(*exposures[t], room.write(), first_median.read());
    return room.read();
  };
  const auto median = [&] {
    std::vector<Image<uint8_t>> rooms(drawn.size());
    std::vector<Picture> samples;
    for (size_t i = 0; i < drawn.size(); ++i) samples.push_back(steadied(drawn[i], rooms[i]));
    Image<uint8_t> result(height, width);
    motion::median(run, samples, result.write());
    return result;
  };

  first_median = median();
  const motion::Patches patches = motion::sample_patches(first_median.read());
  bool steady = true;
  for (size_t t = 0; t < frames.size(); ++t) {
    exposures[t] = motion::find_exposure(frames[t]->patches, patches);
    steady = steady && !exposures[t];
    run.poll();
  }
  // A median over several exposures is wrong wherever something passed, so it is taken again.
  window.background = steady ? first_median : median();

  constexpr size_t kDepth = kernels::kSubtractionDepth;
  std::vector<float> levels(window.background.values.begin(), window.background.values.end());
  std::vector<Image<uint8_t>> rooms(kDepth), masks(kDepth, {height, width});
  window.masks = describe::Masks(frames.size(), height, width);
  window.frames.reserve(request.frames * frames.size() * levels.size());
  for (size_t first = 0; first < frames.size(); first += kDepth) {
    const size_t depth = std::min(kDepth, frames.size() - first);
    kernels::FrameRow rows[kDepth];
    for (size_t i = 0; i < depth; ++i) {
      const uint8_t* pixels = steadied(first + i, rooms[i]).data;
      rows[i] = {pixels, masks[i].values.data()};
      if (request.frames) window.frames.insert(window.frames.end(), pixels, pixels + levels.size());
    }
    kernels::active().foreground(rows, depth, levels.data(), levels.size(), request.subtraction);
    for (size_t i = 0; i < depth; ++i) window.masks.set(first + i, masks[i].read());
    run.poll();
  }
}

}  // namespace kinetrace::meter
