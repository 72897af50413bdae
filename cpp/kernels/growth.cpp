// The background of a few pixels stays in registers while it follows them through several frames.
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

struct PixelModel {
  using Mask = uint8_t;
  float level;

  Mask subtract(const uint8_t* pixel, Subtraction settings) {
    const float difference = *pixel - level;
    level += settings.alpha * difference;
    return __builtin_fabsf(difference) > settings.threshold;
  }

  explicit PixelModel(const float* background) : level(*background) {}
  void save(float* background) const { *background = level; }
};

#if KINETRACE_VECTOR_BYTES > 1
struct VectorModel {
  using Mask = U8;
  Wide<F32> levels;

  Mask subtract(const uint8_t* pixels, Subtraction settings) {
    // Floats that are not negative are ordered as their bits are, and integers compare faster.
    const std::int32_t threshold = __builtin_bit_cast(std::int32_t, settings.threshold);
    Wide<I32> wide = widen(load<U8>(pixels));
    for (int i = 0; i < 4; ++i) {
      const F32 difference = __builtin_convertvector(wide.part[i], F32) - levels.part[i];
      levels.part[i] += settings.alpha * difference;
      wide.part[i] = (I32(difference) & 0x7fffffff) > threshold;
    }
    return narrow(wide) & 1;
  }

  explicit VectorModel(const float* background) : levels(load_floats(background)) {}
  void save(float* background) const { store_floats(background, levels); }
};
#endif

// Calls follow(model, x) with the background from pixel x on: a vector of it, or one pixel.
template <class Follow>
void for_each_model(float* background, ptrdiff_t count, const Follow& follow) {
  const auto visit = [&](auto model, ptrdiff_t x) {
    follow(model, x);
    model.save(background + x);
  };
  ptrdiff_t x = 0;
#if KINETRACE_VECTOR_BYTES > 1
  for (; x + kLanes <= count; x += kLanes) visit(VectorModel(background + x), x);
#endif
  for (; x < count; ++x) visit(PixelModel(background + x), x);
}

// Calls body(rows, depth). A full group gets a constant depth, so that its loop is unrolled, and a
// local copy of the rows, which stores through them cannot change.
template <class Body>
void with_rows(const FrameRow* rows, int depth, const Body& body) {
  if (depth != kSubtractionDepth) return body(rows, depth);
  FrameRow local[kSubtractionDepth];
  for (int t = 0; t < kSubtractionDepth; ++t) local[t] = rows[t];
  body(local, kSubtractionDepth);
}

}  // namespace

[[gnu::flatten]] void foreground(const FrameRow* group, int size, float* background,
                                 ptrdiff_t count, Subtraction settings) {
  with_rows(group, size, [=](const FrameRow* rows, int depth) {
    for_each_model(background, count, [=](auto& model, ptrdiff_t x) {
      for (int t = 0; t < depth; ++t) {
        store(rows[t].out + x, model.subtract(rows[t].pixels + x, settings));
      }
    });
  });
}

[[gnu::flatten]] void growth_patterns(const FrameRow* group, int size, float* background,
                                      uint8_t* mask, ptrdiff_t count, Subtraction settings) {
  with_rows(group, size, [=](const FrameRow* rows, int depth) {
    for_each_model(background, count, [=]<class Model>(Model& model, ptrdiff_t x) {
      using Mask = typename Model::Mask;
      Mask before = load<Mask>(mask + x);
      for (int t = 0; t < depth; ++t) {
        const Mask now = model.subtract(rows[t].pixels + x, settings);
        if (rows[t].out != nullptr) store<Mask>(rows[t].out + x, now & ~before);
        before = now;
      }
      store(mask + x, before);
    });
  });
}

void growth(const uint8_t* before, const uint8_t* after, uint8_t* __restrict grown,
            ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) grown[i] = (after[i] != 0) & (before[i] == 0);
}

ptrdiff_t count_changed(const uint8_t* before, const uint8_t* after, ptrdiff_t count,
                        uint8_t levels) {
  ptrdiff_t total = 0, x = 0;
  while (x + kLanes <= count) {
    U8 counts{};
    for (int n = 0; n < 255 && x + kLanes <= count; ++n, x += kLanes) {
      const U8 a = load<U8>(before + x), b = load<U8>(after + x);
      counts -= U8((a > b ? a : b) - (a > b ? b : a) > levels);
    }
    for (int i = 0; i < kLanes; ++i) total += counts[i];
  }
  for (; x < count; ++x) total += __builtin_abs(before[x] - after[x]) > levels;
  return total;
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
