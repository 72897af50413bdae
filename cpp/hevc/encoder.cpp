#include "hevc/encoder.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <x265.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <new>
#include <stdexcept>

#include "core/error.hpp"
#include "hevc/pixel_errors.hpp"
#include "kernels/dispatch.hpp"
#include "probe.h"
#include "syntax/limits.hpp"

namespace kinetrace::hevc {
namespace {

using std::uint8_t;

static_assert(x265_probe::kCtuSize == kCtuSize);

// Opening and closing an encoder touch x265's globals. A fork waits for the lock, so that the child
// inherits neither a held lock nor half-filled tables.
std::mutex globals_mutex;
int open_encoders = 0;
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { globals_mutex.lock(); }, [] { globals_mutex.unlock(); }, [] { globals_mutex.unlock(); });

struct Close {
  void operator()(x265_encoder* encoder) const {
    const std::lock_guard lock(globals_mutex);
    x265_encoder_close(encoder);
    if (--open_encoders == 0) x265_probe::forget_primitives();
  }
};
using Handle = std::unique_ptr<x265_encoder, Close>;

std::string size_text(int height, int width) {
  return std::to_string(width) + "x" + std::to_string(height);
}

void check_size(int height, int width) {
  if (!size_is_allowed(height, width)) {
    throw InputError("cannot encode frames of " + size_text(height, width) + ": HEVC takes 1 to " +
                     std::to_string(kMaxSide) + " pixels a side and " + std::to_string(kMaxPixels) +
                     " in all");
  }
}

// x265 allocates when it opens and for its first four frames, and crashes if that fails. Each time
// it takes up to 10 bytes a pixel, margins included, and once a thread with its own heap.
constexpr int kAllocatingFrames = 5;

void check_memory(int height, int width) {
  constexpr std::size_t kMargin = 192, kBytesPerPixel = 16, kThreadBytes = 96 << 20;
  const std::size_t bytes = kThreadBytes + kBytesPerPixel * (height + kMargin) * (width + kMargin);
  void* trial = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  if (trial == MAP_FAILED) throw std::bad_alloc();
  munmap(trial, bytes);
}

Handle open(int height, int width, const EncoderSettings& settings, x265_param& param) {
  check_memory(height, width);
  const std::lock_guard lock(globals_mutex);
  if (x265_param_default_preset(&param, settings.preset.c_str(), nullptr) != 0) {
    throw InputError("x265 has no preset " + settings.preset);
  }
  for (const auto& [name, value] : settings.options) {
    if (x265_param_parse(&param, name.c_str(), value.c_str()) != 0) {
      throw InputError("x265 does not take " + name + "=" + value);
    }
  }
  // x265 finds the other instruction sets by itself, but uses AVX-512 only when asked.
  if (kernels::active_target() == "avx512") x265_param_parse(&param, "asm", "avx512");
  param.sourceHeight = height;
  param.sourceWidth = width;
  param.internalCsp = X265_CSP_I400;
  Handle handle(x265_encoder_open(&param));
  if (!handle) throw InputError("x265 refused its settings at " + size_text(height, width));
  ++open_encoders;
  x265_probe::prepare_costs(param.rc.qp);
  return handle;
}

std::string joined(const x265_nal* nals, std::uint32_t count) {
  std::string bytes;
  for (std::uint32_t i = 0; i < count; ++i) {
    bytes.append(reinterpret_cast<const char*>(nals[i].payload), nals[i].sizeBytes);
  }
  return bytes;
}

// Copies `from` into the corner of `to`, and repeats its last column and row over the rest.
void copy_padded(Plane<const uint8_t> from, Plane<uint8_t> to) {
  for (int y = 0; y < to.height; ++y) {
    const uint8_t* row = from.row(std::min(y, from.height - 1));
    std::memcpy(to.row(y), row, from.width);
    std::memset(to.row(y) + from.width, row[from.width - 1], to.width - from.width);
  }
}

}  // namespace

std::string x265_version() { return x265_version_str; }

struct Encoder::State final : x265_probe::Listener {
  State(int frame_height, int frame_width, const EncoderSettings& settings)
      : height(frame_height),
        width(frame_width),
        padded_height(std::max(height, kCtuSize)),
        padded_width(std::max(width, kCtuSize)),
        instrumented(settings.instrumented),
        source(padded_height * padded_width),
        prediction(height * width),
        record(height, width),
        handle(open(padded_height, padded_width, settings, param)) {}

  void on_unit(const x265_probe::Unit& coded) noexcept override {
    const CodingUnit unit{coded.x,    coded.y,          coded.log2_size, coded.intra,
                          coded.skip, coded.split_bits, coded.mvd_bits,  coded.other_bits};
    record.add(unit);
    for (int i = 0; i < coded.part_count; ++i) {
      const x265_probe::Part& part = coded.parts[i];
      // The only reference is the frame before, so the content moved against the vector.
      record.add(unit, {part.x,
                        part.y,
                        part.width,
                        part.height,
                        {static_cast<float>(-part.mv_x), static_cast<float>(-part.mv_y)},
                        std::abs(part.mvd_x) + std::abs(part.mvd_y)});
    }
  }

  void on_prediction(int x, int y, const uint8_t* pixels) noexcept override {
    for (int row = 0; row < std::min(kCtuSize, height - y); ++row) {
      std::memcpy(&prediction[(y + row) * width + x], pixels + row * kCtuSize,
                  std::min(kCtuSize, width - x));
    }
  }

  const int height, width;
  const int padded_height, padded_width;  // x265 wants a whole CTU, and pads to 8 by itself
  const bool instrumented;
  std::int64_t frames = 0;
  std::vector<uint8_t> source, prediction;
  Plane<const uint8_t> reconstruction{};
  FrameRecord record;
  x265_param param{};
  Handle handle;
};

Encoder::Encoder(int height, int width, const EncoderSettings& settings) {
  check_size(height, width);
  state_ = std::make_unique<State>(height, width, settings);
}

Encoder::~Encoder() = default;

std::string Encoder::headers() {
  State& s = *state_;
  x265_nal* nals = nullptr;
  std::uint32_t count = 0;
  if (x265_probe::cropped_headers(s.handle.get(), s.padded_width - s.width,
                                  s.padded_height - s.height, &nals, &count) < 0) {
    throw std::runtime_error("x265 failed to write its headers");
  }
  return joined(nals, count);
}

EncodedFrame Encoder::encode(Plane<const uint8_t> frame) {
  State& s = *state_;
  if (frame.height != s.height || frame.width != s.width) {
    throw InputError("the frame size changes from " + size_text(s.height, s.width) + " to " +
                     size_text(frame.height, frame.width));
  }
  if (s.frames < kAllocatingFrames) check_memory(s.padded_height, s.padded_width);
  ++s.frames;
  copy_padded(frame, {s.source.data(), s.padded_height, s.padded_width, s.padded_width});
  s.record.clear();

  x265_picture in, out;
  x265_picture_init(&s.param, &in);
  x265_picture_init(&s.param, &out);
  in.planes[0] = s.source.data();
  in.stride[0] = s.padded_width;
  in.userData = s.instrumented ? static_cast<x265_probe::Listener*>(&s) : nullptr;
  x265_nal* nals = nullptr;
  std::uint32_t count = 0;
  if (x265_encoder_encode(s.handle.get(), &nals, &count, &in, &out) != 1 || count != 1) {
    throw std::runtime_error("x265 failed to encode a frame");
  }

  s.reconstruction = {static_cast<const uint8_t*>(out.planes[0]), s.height, s.width, out.stride[0]};
  if (s.instrumented) {
    measure_errors({s.source.data(), s.height, s.width, s.padded_width}, prediction(),
                   s.reconstruction, s.record);
  }
  constexpr int kStartCodeBytes = 4;
  return {IS_X265_TYPE_I(out.sliceType) ? 'I' : 'P', static_cast<int>(out.frameData.qp + 0.5),
          joined(nals, count), 8 * (std::int64_t{nals->sizeBytes} - kStartCodeBytes)};
}

const FrameRecord& Encoder::record() const { return state_->record; }

Plane<const uint8_t> Encoder::prediction() const {
  return {state_->prediction.data(), state_->height, state_->width, state_->width};
}

Plane<const uint8_t> Encoder::reconstruction() const { return state_->reconstruction; }

}  // namespace kinetrace::hevc
