#include "motion/growth.hpp"

#include "motion/spans.hpp"

namespace kinetrace::motion {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

// A span's state, five bytes a pixel, stays in the cache through a round of frames.
constexpr ptrdiff_t kSpanLength = 32768;
constexpr ptrdiff_t kRoundFrames = 16;
// Enough work to pay for starting threads.
constexpr ptrdiff_t kRoundPixelsPerThread = 1 << 22;

// Calls task(span, t) for every span of every frame. One span's frames come in order.
template <class Task>
void sweep(const Run& run, const Video<const uint8_t>& video, const Spans& spans,
           const Task& task) {
  const ptrdiff_t pixels = std::max<ptrdiff_t>(1, ptrdiff_t{video.height} * video.width);
  const ptrdiff_t round =
      std::max(kRoundFrames, (run.threads - 1) * kRoundPixelsPerThread / pixels);
  for (ptrdiff_t first = 0; first < video.frames; first += round) {
    const ptrdiff_t end = std::min(first + round, video.frames);
    parallel_for(run, spans.size(), [&](ptrdiff_t i) {
      const Span span = spans[i];
      for (ptrdiff_t t = first; t < end; ++t) task(span, t);
    });
  }
}

template <class... Planes>
Spans spans_of(const Video<const uint8_t>& video, ptrdiff_t longest, const Planes&... others) {
  Spans spans(video.height, video.width, longest);
  spans.admit(video.frame(0));
  (spans.admit(others), ...);
  return spans;
}

void expect_frames(ptrdiff_t given, ptrdiff_t expected) {
  if (given != expected) throw InputError("the arrays' numbers of frames do not match");
}

}  // namespace

void foreground(const Run& run, Video<const uint8_t> video, Plane<float> background,
                kernels::Subtraction settings, Video<uint8_t> out) {
  expect_frames(out.frames, video.frames);
  const Spans spans = spans_of(video, kSpanLength, background, out.frame(0));
  const kernels::Table& kernel = kernels::active();
  sweep(run, video, spans, [&](Span span, ptrdiff_t t) {
    kernel.foreground(span.in(video.frame(t)), video.frame_stride, span.in(background),
                      span.in(out.frame(t)), span.count, settings);
  });
}

void growth_patterns(const Run& run, Video<const uint8_t> video, Plane<float> background,
                     Plane<uint8_t> mask, kernels::Subtraction settings, ptrdiff_t step,
                     Video<uint8_t> out) {
  if (step < 1) throw InputError("expected a step of at least 1");
  expect_frames(out.frames, video.frames / step + (video.frames % step != 0));
  const Spans spans = spans_of(video, kSpanLength, background, mask, out.frame(0));
  const kernels::Table& kernel = kernels::active();
  sweep(run, video, spans, [&](Span span, ptrdiff_t t) {
    const uint8_t* const pixels = span.in(video.frame(t));
    if (t % step == 0) {
      kernel.foreground_growth(pixels, video.frame_stride, span.in(background), span.in(mask),
                               span.in(out.frame(t / step)), span.count, settings);
    } else {
      kernel.foreground(pixels, video.frame_stride, span.in(background), span.in(mask), span.count,
                        settings);
    }
  });
}

void growth(const Run& run, Video<const uint8_t> before, Video<const uint8_t> after,
            Video<uint8_t> out) {
  expect_frames(after.frames, before.frames);
  expect_frames(out.frames, before.frames);
  // With no state to keep in the cache, long runs suit the hardware's prefetcher.
  const Spans spans = spans_of(before, 1 << 17, after.frame(0), out.frame(0));
  const kernels::Table& kernel = kernels::active();
  sweep(run, before, spans, [&](Span span, ptrdiff_t t) {
    kernel.growth(span.in(before.frame(t)), span.in(after.frame(t)), span.in(out.frame(t)),
                  span.count);
  });
}

}  // namespace kinetrace::motion
