// Plain loops that the compiler vectorises, once for each usual layout of RGB pixels.
#include "kernels/target.hpp"
#include "kernels/vector.hpp"

#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed"  // It may leave a loop as it is.
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

using std::ptrdiff_t;
using std::uint16_t;
using std::uint8_t;

constexpr int kAhead = 48 * kCacheLine;

struct Rgb {
  uint8_t red, green, blue;
};

// (19595 R + 38470 G + 7471 B + 32768) >> 16, by the weights' high and low bytes to fit 16 bits.
uint8_t luma(Rgb pixel) {
  const uint16_t high = 76 * pixel.red + 150 * pixel.green + 29 * pixel.blue + 128;
  const uint16_t low = 139 * pixel.red + 70 * pixel.green + 47 * pixel.blue;
  return uint16_t(high + (low >> 8)) >> 8;
}

uint8_t full_range(uint8_t limited) {
  const uint8_t floored = limited < 16 ? 16 : limited;
  const uint8_t level = (floored > 235 ? 235 : floored) - 16;
  // level * 255 / 219 is level + level * 12 / 73, which rounds exactly in 16 bits.
  return level + static_cast<uint16_t>(level * 12 + 36) / uint16_t{73};
}

// Calls body(i) for each i below `count`, some twice: the last vector overlaps the one before it.
// ahead(i) comes before the vector that starts at i.
void by_vectors(ptrdiff_t count, const auto& body, const auto&... ahead) {
  if (count < kLanes || kLanes == 1) {
#pragma GCC unroll 1
    for (ptrdiff_t i = 0; i < count; ++i) body(i);
    return;
  }
  for (ptrdiff_t next = 0; next < count; next += kLanes) {
    const ptrdiff_t first = next + kLanes <= count ? next : count - kLanes;
    (ahead(first), ...);
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int i = 0; i < kLanes; ++i) body(first + i);
  }
}

// Calls write(out, pixel) with the place of each pixel's kChannels bytes.
template <int kChannels>
void for_each_pixel(RgbTask task, const auto& write) {
  if (task.stride == task.width * task.step && task.out_stride == task.width * kChannels) {
    task.width *= task.height, task.height = 1;
  }
  const ptrdiff_t out_ahead = task.height > 1 ? 4 * task.out_stride : kAhead;
  const auto apart = [](const uint8_t* red, ptrdiff_t channel_step) {
    return Rgb{red[0], red[channel_step], red[2 * channel_step]};
  };
  // Converts the first `count` pixels of each row by read(red), and the others one by one.
  const auto rows = [&](int step, ptrdiff_t count, const auto& read) {
    for (ptrdiff_t y = 0; y < task.height; ++y) {
      const uint8_t* const red = task.red + y * task.stride;
      uint8_t* const out = task.out + y * task.out_stride;
      const auto ahead = [=](ptrdiff_t x) {
        for (int i = 0; i < step * kLanes; i += kCacheLine) prefetch(red, step * x + kAhead + i);
        prefetch(out, kChannels * x + out_ahead);
      };
      by_vectors(
          count, [=](ptrdiff_t x) { write(out + kChannels * x, read(red + step * x)); }, ahead);
#pragma GCC unroll 1
      for (ptrdiff_t x = count; x < task.width; ++x) {
        write(out + kChannels * x, apart(red + task.step * x, task.channel_step));
      }
    }
  };
  const auto three_bytes = [&](int channel_step) {
    rows(3, task.width, [=](const uint8_t* red) { return apart(red, channel_step); });
  };
  // The byte after a pixel's three lies before the next pixel, so the last pixel is left out.
  const auto four_bytes = [&](int channel_step) {
    rows(4, task.width - 1, [=](const uint8_t* red) {
      const auto pixel = load<std::uint32_t>(red + channel_step - 1);
      const uint8_t first = pixel, second = pixel >> 8, third = pixel >> 16;
      return channel_step > 0 ? Rgb{first, second, third} : Rgb{third, second, first};
    });
  };
  if (task.step == 3 && task.channel_step == 1) return three_bytes(1);
  if (task.step == 3 && task.channel_step == -1) return three_bytes(-1);
  if (task.step == 4 && task.channel_step == 1) return four_bytes(1);
  if (task.step == 4 && task.channel_step == -1) return four_bytes(-1);
  rows(1, task.step == 1 ? task.width : 0,
       [&](const uint8_t* red) { return apart(red, task.channel_step); });
}

}  // namespace

[[gnu::flatten]] void rgb_to_grey(RgbTask task) {
  for_each_pixel<1>(task, [](uint8_t* grey, Rgb pixel) { *grey = luma(pixel); });
}

[[gnu::flatten]] void pack_rgb(RgbTask task) {
  for_each_pixel<3>(task, [](uint8_t* rgb, Rgb pixel) {
    rgb[0] = pixel.red, rgb[1] = pixel.green, rgb[2] = pixel.blue;
  });
}

void reverse(const uint8_t* from, uint8_t* to, ptrdiff_t count) {
  by_vectors(
      count, [=](ptrdiff_t i) { to[i] = from[count - 1 - i]; },
      [=](ptrdiff_t i) { prefetch(to, i + kAhead); });
}

void expand_range(const uint8_t* __restrict limited, uint8_t* __restrict full, ptrdiff_t count) {
  for (ptrdiff_t i = 0; i < count; ++i) full[i] = full_range(limited[i]);
}

void deep_to_grey(const uint16_t* deep, int bits, bool full, uint8_t* grey, ptrdiff_t count) {
  const int shift = (bits - 8) & 15;
  const uint16_t half = 1 << shift >> 1, highest = 255 << shift;
  const auto rounded = [=](uint16_t level) -> uint8_t { return uint16_t(level + half) >> shift; };
  // Full range ends at 2**bits - 1, where limited range is the 8-bit one shifted up.
  if (full)
    return by_vectors(count, [=](ptrdiff_t i) { grey[i] = rounded(deep[i] - (deep[i] >> 8)); });
  by_vectors(count, [=](ptrdiff_t i) {
    const uint16_t level = deep[i];
    grey[i] = full_range(rounded(level < highest ? level : highest));
  });
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
