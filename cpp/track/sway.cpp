#include "track/sway.hpp"

#include <array>
#include <cstdlib>

namespace kinetrace::track {
namespace {

// The most sway, as a share of the picture's shorter side.
constexpr float kReach = 0.05f;
// The picture has this many by this many tiles, and this many rows of each are compared.
constexpr int kTiles = 4, kRows = 10;
// A tile prefers a shift that leaves less than this share of its error.
constexpr float kClearly = 0.92f;
// A tile has edges if its mean squared slope is over this, and they are off if by this many pixels.
constexpr int kLeastSlope = 8;
constexpr float kOff = 0.15f;

using Errors = std::array<int, kTiles * kTiles>;

Errors compare(const Grey& picture, const Grey& usual, Shift shift, int reach) {
  Errors errors{};
  // Whole vectors of 16 pixels are the quickest to compare.
  const int pitch = (usual.width - 2 * reach) / kTiles, width = pitch < 16 ? pitch : pitch & ~15;
  for (int row = 0; row < kTiles * kRows; ++row) {
    const int y = reach + row * (usual.height - 2 * reach) / (kTiles * kRows);
    for (int tile = 0; tile < kTiles; ++tile) {
      const std::uint8_t* a = usual.read().row(y) + reach + tile * pitch;
      const std::uint8_t* b = picture.read().row(y + shift.y) + reach + tile * pitch + shift.x;
      int error = 0;
      for (int x = 0; x < width; ++x) error += std::abs(a[x] - b[x]);
      errors[row / kRows * kTiles + tile] += error;
    }
  }
  return errors;
}

// The tiles that prefer `a`, less those that prefer `b`.
int votes(const Errors& a, const Errors& b) {
  int count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    count += (a[i] < kClearly * b[i]) - (b[i] < kClearly * a[i]);
  }
  return count;
}

// Each tile counts alike, so that one with a subject in it does not decide.
float relative(const Errors& errors, const Errors& unmoved) {
  float sum = 0;
  for (std::size_t i = 0; i < errors.size(); ++i) sum += (errors[i] + 1.0f) / (unmoved[i] + 1.0f);
  return sum;
}

}  // namespace

Shift find_sway(const Grey& picture, const Grey& usual, Shift last) {
  const int reach = kReach * std::min(usual.height, usual.width);
  const Errors unmoved = compare(picture, usual, {}, reach);
  Shift best;
  Errors least = unmoved;
  const auto consider = [&](Shift shift) {
    if (std::max(std::abs(shift.x), std::abs(shift.y)) > reach) return;
    const Errors errors = compare(picture, usual, shift, reach);
    if (relative(errors, unmoved) < relative(least, unmoved)) best = shift, least = errors;
  };
  consider(last);
  for (int step = 4; step > 0;) {
    const Shift from = best;
    for (const Shift way :
         {Shift{step, 0}, Shift{0, step}, Shift{step, step}, Shift{step, -step}}) {
      consider({from.x + way.x, from.y + way.y});
      consider({from.x - way.x, from.y - way.y});
    }
    if (best == from) step /= 2;
  }
  // Before a plain wall, a few tiles alone would follow someone who is in the usual view.
  return 3 * votes(least, unmoved) > kTiles * kTiles ? best : Shift{};
}

bool is_misaligned(const Grey& view, const Grey& usual) {
  const int width = (usual.width - 2) / kTiles, height = usual.height - 2;
  if (width < 1 || height < 1) return false;
  int edged = 0, off = 0;
  for (int tile = 0; tile < kTiles * kTiles; ++tile) {
    bool has_edges = false, is_off = false;
    for (const int way : {1, usual.width}) {
      // The least-squares shift is twice `along` over `slopes`.
      std::int64_t along = 0, slopes = 0;
      for (int row = tile / kTiles * kRows; row < (tile / kTiles + 1) * kRows; ++row) {
        const int y = 1 + row * height / (kTiles * kRows), left = 1 + tile % kTiles * width;
        const std::uint8_t *is = view.read().row(y) + left, *was = usual.read().row(y) + left;
        int products = 0, squares = 0;
        for (int x = 0; x < std::min(width, 4096); ++x) {
          const std::int16_t slope = was[x + way] - was[x - way], change = is[x] - was[x];
          products += slope * change, squares += slope * slope;
        }
        along += products, slopes += squares;
      }
      if (slopes < 4 * kLeastSlope * kRows * width) continue;
      has_edges = true, is_off |= 2 * std::abs(along) > kOff * slopes;
    }
    edged += has_edges, off += is_off;
  }
  return off >= kTiles && 2 * off > edged;
}

void undo_sway(const Grey& picture, Shift shift, Grey& view) {
  const int left = std::max(0, -shift.x), width = view.width - std::abs(shift.x);
  for (int y = std::max(0, -shift.y); y < view.height - std::max(0, shift.y); ++y) {
    std::copy_n(picture.read().row(y + shift.y) + left + shift.x, width,
                view.write().row(y) + left);
  }
}

}  // namespace kinetrace::track
