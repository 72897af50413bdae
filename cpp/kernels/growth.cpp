#include "kernels/target.hpp"
#include "kernels/vector.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

using std::ptrdiff_t;
using std::uint8_t;

uint8_t subtract_pixel(uint8_t pixel, float& background, Subtraction settings) {
  const float difference = pixel - background;
  background += settings.alpha * difference;
  return __builtin_fabsf(difference) > settings.threshold;
}

#if KINETRACE_VECTOR_BYTES > 1
U8 subtract_vector(const uint8_t* pixels, float* background, Subtraction settings) {
  // Floats that are not negative are ordered as their bits are, and integers compare faster.
  const std::int32_t threshold = __builtin_bit_cast(std::int32_t, settings.threshold);
  Wide wide = load_wide(pixels);
  for (I32& part : wide.part) {
    const F32 level = load<F32>(background);
    const F32 difference = __builtin_convertvector(part, F32) - level;
    store(background, level + settings.alpha * difference);
    part = (I32(difference) & 0x7fffffff) > threshold;
    background += kLanes / 4;
  }
  return narrow(wide) & 1;
}
#endif

// Calls emit(i, mask) with the foreground from pixel i on: a vector of it, or one pixel.
template <class Emit>
void subtract(const uint8_t* pixels, [[maybe_unused]] ptrdiff_t ahead, float* background,
              ptrdiff_t count, Subtraction settings, const Emit& emit) {
  ptrdiff_t i = 0;
#if KINETRACE_VECTOR_BYTES > 1
  for (; i + kLanes <= count; i += kLanes) {
    prefetch(pixels + i, ahead);
    emit(i, subtract_vector(pixels + i, background + i, settings));
  }
#endif
  for (; i < count; ++i) emit(i, subtract_pixel(pixels[i], background[i], settings));
}

}  // namespace

void foreground(const uint8_t* pixels, ptrdiff_t ahead, float* background, uint8_t* mask,
                ptrdiff_t count, Subtraction settings) {
  subtract(pixels, ahead, background, count, settings,
           [=](ptrdiff_t i, auto now) { store(mask + i, now); });
}

void foreground_growth(const uint8_t* pixels, ptrdiff_t ahead, float* background, uint8_t* mask,
                       uint8_t* grown, ptrdiff_t count, Subtraction settings) {
  subtract(pixels, ahead, background, count, settings, [=]<class Mask>(ptrdiff_t i, Mask now) {
    store<Mask>(grown + i, now & ~load<Mask>(mask + i));
    store(mask + i, now);
  });
}

void growth(const uint8_t* before, const uint8_t* after, uint8_t* __restrict grown,
            ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) grown[i] = (after[i] != 0) & (before[i] == 0);
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
