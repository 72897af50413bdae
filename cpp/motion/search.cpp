#include "motion/search.hpp"

#include <algorithm>
#include <atomic>
#include <iterator>
#include <span>
#include <thread>
#include <utility>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "motion/level.hpp"
#include "motion/pyramid.hpp"

namespace kinetrace::motion {

struct MotionSearch::Slot {
  Slot(int height, int width) : pyramid(height, width) {
    for (int i = 0; i < pyramid.levels(); ++i) {
      levels.emplace_back(i, pyramid.level(i).height, pyramid.level(i).width);
    }
  }

  // Waits are a small part of one frame's work, too short to be worth sleeping through.
  void wait_for(std::int64_t stage) const {
    while (progress.load(std::memory_order_acquire) < stage) std::this_thread::yield();
  }

  Pyramid pyramid;
  std::vector<LevelSearch> levels;
  // Counts the stages done by the frames that have used this slot: the pyramid, then each level.
  std::atomic<std::int64_t> progress;
};

MotionSearch::MotionSearch(int height, int width) : height_(height), width_(width) {
  if (height < 1 || width < 1 || std::max(height, width) > 16384) {
    throw InputError("a frame must have from 1 to 16384 pixels on a side");
  }
}

MotionSearch::~MotionSearch() = default;

// Threads take whole frames in turn. A frame needs the flow of the one before only on the coarser
// levels, so it follows close behind, and the finest level, which is most of the work, overlaps.
void MotionSearch::push(const Run& run, Video<const std::uint8_t> frames, Video<float> out) {
  if (frames.height != height_ || frames.width != width_ || out.frames != frames.frames ||
      out.height != count_blocks(height_) || out.width != 2 * count_blocks(width_)) {
    throw InputError("the frames or the output do not have the search's shape");
  }
  // Asking reads a file, which adds much to the search of a small picture.
  static const std::ptrdiff_t cores = std::max(1u, std::thread::hardware_concurrency());
  const auto threads = std::min<std::ptrdiff_t>({run.threads, frames.frames, cores});
  const Run shared{static_cast<int>(threads), run.poll};
  // The first touch of a slot's memory costs about a frame's search, so the threads share that too.
  const std::ptrdiff_t lacking = (threads > 1 ? threads + 2 : 2) - std::ssize(slots_);
  if (lacking > 0) {
    std::vector<std::unique_ptr<Slot>> more(lacking);
    parallel_for(shared, lacking,
                 [&](std::ptrdiff_t i) { more[i] = std::make_unique<Slot>(height_, width_); });
    std::ranges::move(more, std::back_inserter(slots_));
  }
  // The latest frame of the call before is number 0, so frames[t] is number t + 1.
  const auto slot = [&](std::ptrdiff_t number) -> Slot& { return *slots_[number % slots_.size()]; };
  const int levels = slot(0).pyramid.levels();
  const auto stage = [&](std::ptrdiff_t number, int level) {
    return std::int64_t{number} * (levels + 1) + levels - level;
  };
  for (auto& each : slots_) each->progress = stage(0, 0);
  const bool continues = std::exchange(started_, false);

  parallel_for(shared, frames.frames, [&](std::ptrdiff_t t) {
    const std::ptrdiff_t number = t + 1, evicted = number - std::ssize(slots_);
    Slot &own = slot(number), &before = slot(t);
    if (evicted >= 0) {
      own.wait_for(stage(evicted, 0));
      slot(evicted + 1).wait_for(stage(evicted + 1, 0));
    }
    own.pyramid.load(frames.frame(t));
    own.progress.store(stage(number, levels), std::memory_order_release);
    for (int level = levels - 1; level >= 0; --level) {
      LevelSearch& search = own.levels[level];
      if (t == 0 && !continues) {
        search.clear();
      } else {
        before.wait_for(stage(t, std::max(level, 1)));
        search.run(own.pyramid.level(level), before.pyramid.level(level),
                   level + 1 < levels ? &own.levels[level + 1] : nullptr,
                   level > 0 ? &before.levels[level] : nullptr);
      }
      if (level == 0) search.write(out.frame(t));
      own.progress.store(stage(number, level), std::memory_order_release);
    }
  });
  std::swap(slots_[0], slots_[frames.frames % slots_.size()]);
  started_ = continues || frames.frames > 0;
}

Image<float> MotionSearch::step(Plane<const std::uint8_t> frame) {
  Image<float> out(count_blocks(height_), 2 * count_blocks(width_));
  push({}, {frame.data, 1, frame.height, frame.width, 0, frame.stride},
       {out.values.data(), 1, out.height, out.width, 0, out.width});
  return out;
}

Hints MotionSearch::hints() const {
  Hints hints;
  for (LevelSearch& level : std::span(slots_.at(0)->levels).subspan(1)) level.save(hints);
  return hints;
}

void MotionSearch::resume(Plane<const std::uint8_t> frame, const Hints& hints) {
  started_ = false;
  step(frame);
  if (hints.empty()) return;
  const std::int16_t* next = hints.data();
  for (LevelSearch& level : std::span(slots_[0]->levels).subspan(1)) next = level.restore(next);
}

}  // namespace kinetrace::motion
