#include "motion/background.hpp"

#include <array>
#include <string>

#include "kernels/kernels.hpp"
#include "motion/spans.hpp"

namespace kinetrace::motion {
namespace {

using std::uint8_t;

constexpr std::ptrdiff_t kSpanLength = 4096;
// More samples than this are taken to be in main memory, not in the cache.
constexpr std::size_t kCachedBytes = 16 << 20;

// Main memory is faster read a sample at a time than across all samples, as counting reads.
// It takes real loads: prefetch instructions are slower. A network hides the wait by itself.
void fetch(const volatile uint8_t* pixels, std::ptrdiff_t count) {
  for (std::ptrdiff_t i = 0; i < count; i += kernels::kCacheLine) {
    [[maybe_unused]] const uint8_t pixel = pixels[i];
  }
}

// Calls task(span, pixels, depth), where `pixels` has that span of each sample.
template <class Task>
void for_each_span(const Run& run, Samples samples, Spans spans, bool counting, const Task& task) {
  if (samples.empty() || samples.size() > kernels::kMaxSamples) {
    throw InputError("expected 1 to " + std::to_string(kernels::kMaxSamples) + " frames");
  }
  for (const auto& sample : samples) spans.admit(sample);
  const bool fetch_first =
      counting && samples.size() * samples[0].height * samples[0].width > kCachedBytes;
  parallel_for(run, spans.size(), [&](std::ptrdiff_t i) {
    const Span span = spans[i];
    std::array<const uint8_t*, kernels::kMaxSamples> pixels;
    for (std::size_t n = 0; n < samples.size(); ++n) {
      pixels[n] = span.in(samples[n]);
      if (fetch_first) fetch(pixels[n], span.count);
    }
    task(span, pixels.data(), static_cast<int>(samples.size()));
  });
}

}  // namespace

void median(const Run& run, Samples samples, Plane<uint8_t> out) {
  Spans spans(out.height, out.width, kSpanLength);
  spans.admit(out);
  const auto kernel = kernels::active().median;
  const bool counting = samples.size() > kernels::kMaxNetworkSamples;
  for_each_span(run, samples, spans, counting,
                [&](Span span, const uint8_t* const* pixels, int depth) {
                  kernel(pixels, depth, span.in(out), span.count);
                });
}

void tally(const Run& run, Samples samples, Plane<const uint8_t> floor, uint8_t spacing,
           Video<std::uint32_t> below) {
  if (below.frames != kernels::kTallyLevels) throw InputError("expected a plane for each level");
  Spans spans(floor.height, floor.width, kSpanLength);
  spans.admit(floor);
  spans.admit(below.frame(0));
  const auto kernel = kernels::active().tally;
  for_each_span(run, samples, spans, true, [&](Span span, const uint8_t* const* pixels, int depth) {
    std::array<std::uint32_t*, kernels::kTallyLevels> totals;
    for (int k = 0; k < kernels::kTallyLevels; ++k) totals[k] = span.in(below.frame(k));
    kernel(pixels, depth, span.in(floor), spacing, totals.data(), span.count);
  });
}

}  // namespace kinetrace::motion
