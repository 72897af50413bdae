#include "meter/views.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/blocks.hpp"
#include "core/error.hpp"
#include "motion/exposure.hpp"

namespace kinetrace::meter {
namespace {

using std::uint16_t;
using std::uint8_t;
using Picture = Plane<const uint8_t>;

constexpr int kWeightBits = 8;

Image<uint8_t> halved(Picture from) {
  Image<uint8_t> half(from.height / 2, from.width / 2);
  const int width = half.width;
  for (int y = 0; y < half.height; ++y) {
    const uint8_t* __restrict upper = from.row(2 * y), * __restrict lower = from.row(2 * y + 1);
    uint8_t* __restrict to = half.write().row(y);
    for (int x = 0; x < width; ++x) {
      to[x] = uint16_t(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 2) >> 2;
    }
  }
  return half;
}

// A triangle filter along one axis, which is linear interpolation when it enlarges.
struct Filter {
  int taps;
  std::vector<int> firsts;
  std::vector<uint16_t> weights;  // `taps` for each pixel, which sum to 2^kWeightBits.

  // For the view's pixels `begin` to `end`, from `size` pixels that lie between `from` and `to`.
  Filter(int begin, int end, int size, float from, float to) {
    const float step = size / (to - from), reach = std::clamp(step, 1.0f, 32.0f);
    taps = std::min(size, static_cast<int>(std::ceil(2 * reach)));
    std::vector<float> sums(taps);
    for (int i = begin; i < end; ++i) {
      const float centre = std::clamp((i + 0.5f - from) * step - 0.5f, 0.0f, size - 1.0f);
      const int first = std::clamp(static_cast<int>(centre - reach + 1), 0, size - taps);
      float total = 0;
      for (int k = 0; k < taps; ++k)
        sums[k] = total += std::max(reach - std::abs(first + k - centre), 0.0f);
      int given = 0;
      for (const float sum : sums) {
        const int due = static_cast<int>(sum / total * (1 << kWeightBits) + 0.5f);
        weights.push_back(due - given);
        given = due;
      }
      firsts.push_back(first);
    }
  }
};

// Turns a square of 8 by 8 pixels, by swapping quarters of ever larger squares.
void turn_square(const uint8_t* from, std::ptrdiff_t stride, uint8_t* to,
                 std::ptrdiff_t to_stride) {
  constexpr std::uint64_t kLow[] = {0x00ff00ff00ff00ff, 0x0000ffff0000ffff, 0x00000000ffffffff};
  std::uint64_t rows[8];
  for (int y = 0; y < 8; ++y) std::memcpy(&rows[y], from + y * stride, 8);
#pragma GCC unroll 3
  for (int level = 0; level < 3; ++level) {
    const int side = 1 << level;
#pragma GCC unroll 8
    for (int y = 0; y < 8; ++y) {
      if (y & side) continue;
      const std::uint64_t swapped = (rows[y] >> 8 * side ^ rows[y + side]) & kLow[level];
      rows[y] ^= swapped << 8 * side, rows[y + side] ^= swapped;
    }
  }
  for (int y = 0; y < 8; ++y) std::memcpy(to + y * to_stride, &rows[y], 8);
}

// Rows are filtered whole, which vectorises. So the picture is filtered, turned, and filtered
// again. The result is padded to whole blocks.
Image<uint8_t> filter_rows(Picture from, const Filter& filter) {
  const auto whole = [](int pixels) { return count_blocks(pixels) * kBlock; };
  const int count = std::ssize(filter.firsts), width = from.width;
  Image<uint8_t> rows(whole(count), whole(width)), turned(rows.width, rows.height);
  std::vector<uint16_t> room(width);
  uint16_t* __restrict sums = room.data();
  for (int i = 0; i < count; ++i) {
    std::fill_n(sums, width, 1 << (kWeightBits - 1));
    for (int k = 0; k < filter.taps; ++k) {
      const uint8_t* __restrict row = from.row(filter.firsts[i] + k);
      const uint16_t weight = filter.weights[i * filter.taps + k];
      for (int x = 0; x < width && weight; ++x) sums[x] += weight * row[x];
    }
    uint8_t* __restrict to = rows.write().row(i);
    for (int x = 0; x < width; ++x) to[x] = sums[x] >> kWeightBits;
  }
  for (int y = 0; y < rows.height; y += kBlock) {
    for (int x = 0; x < rows.width; x += kBlock) {
      turn_square(rows.read().row(y) + x, rows.width, turned.write().row(x) + y, turned.width);
    }
  }
  return turned;
}

void draw(const Cutout& cutout, const Rectangle& where, Plane<uint8_t> out) {
  const Picture pixels = cutout.pixels;
  const Area& place = cutout.place;
  const Filter down(where.top, where.bottom, pixels.height, place.top, place.bottom);
  Filter across(where.left, where.right, pixels.width, place.left, place.right);
  const int first = across.firsts.front(), columns = across.firsts.back() + across.taps - first;
  for (int& column : across.firsts) column -= first;
  const Image<uint8_t> turned =
      filter_rows({pixels.data + first, pixels.height, columns, pixels.stride}, down);
  const Image<uint8_t> drawn = filter_rows(turned.read(), across);
  for (int y = where.top; y < where.bottom; ++y) {
    std::copy_n(drawn.read().row(y - where.top), where.right - where.left, out.row(y) + where.left);
  }
}

// Where the mask is 255.
void copy_where(Picture mask, Picture from, Plane<uint8_t> to) {
  const int width = mask.width;
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* __restrict chosen = mask.row(y), * __restrict source = from.row(y);
    uint8_t* __restrict row = to.row(y);
    for (int x = 0; x < width; ++x) row[x] = (source[x] & chosen[x]) | (row[x] & ~chosen[x]);
  }
}

}  // namespace

Image<uint8_t> shrink(Picture picture, int level) {
  if (level < 0 || level > 30) throw InputError("expected a level from 0 to 30");
  Image<uint8_t> small = level ? halved(picture) : Image<uint8_t>(picture);
  while (--level > 0) small = halved(small.read());
  return small;
}

void compose(const Run& run, std::span<const Cutout> cutouts, Video<uint8_t> out) {
  const int height = out.height, width = out.width;
  if (out.frames != std::ssize(cutouts)) throw InputError("expected a frame for each cut-out");
  std::vector<Image<uint8_t>> masks(out.frames, {height, width});
  Image<uint8_t> picture(height, width), seen(height, width);
  // Puts what was drawn of a frame on the picture, which shows through where the frame is clipped.
  const auto add = [&](std::ptrdiff_t t) {
    const Picture drawn{out.frame(t).data, height, width, out.row_stride};
    if (cutouts[t].gain == 1) return copy_where(masks[t].read(), drawn, picture.write());
    Image<uint8_t> relit = picture;
    copy_where(masks[t].read(), drawn, relit.write());
    motion::undo_exposure({cutouts[t].gain, 0}, relit.write(), picture.read());
    copy_where(masks[t].read(), relit.read(), picture.write());
  };
  for (std::ptrdiff_t t = out.frames - 1; t >= 0; --t) {
    const Cutout& cutout = cutouts[t];
    const Area& place = cutout.place;
    if (!std::isfinite((place.right - place.left) * (place.bottom - place.top) / cutout.gain)) {
      throw InputError("a cut-out's place must be finite, and its gain not zero");
    }
    const Rectangle where(place, height, width);
    if (where.empty() || cutout.pixels.height < 1 || cutout.pixels.width < 1) continue;
    draw(cutout, where, out.frame(t));
    cutout.people.mask(where, masks[t].write());
    add(t);
    copy_where(masks[t].read(), masks[t].read(), seen.write());
    run.poll();
  }

  std::int64_t sum = 0, count = 0;
  for (const uint8_t value : picture.values) sum += value;
  for (const uint8_t value : seen.values) count += value & 1;
  const uint8_t mean = sum / std::max<std::int64_t>(count, 1);
  for (std::size_t i = 0; i < seen.values.size(); ++i) picture.values[i] |= mean & ~seen.values[i];

  for (std::ptrdiff_t t = 0; t < out.frames; ++t) {
    add(t);
    for (int y = 0; y < height; ++y) std::copy_n(picture.read().row(y), width, out.frame(t).row(y));
  }
}

}  // namespace kinetrace::meter
