#include "track/specks.hpp"

#include <array>

namespace kinetrace::track {
namespace {

using std::uint8_t;

// A speck is this much brighter than the background, and less than this many pixels thick.
constexpr int kBright = 20, kThick = 5;
// Specks are counted in this many by this many tiles, and must be in this share of them.
constexpr int kTiles = 8;
constexpr float kSpeckled = 0.3f;

}  // namespace

bool has_specks(const Grey& picture, const Grey& lit) {
  const int width = (picture.width - 2 * kThick) / kTiles, height = picture.height - 2 * kThick;
  const int down = kThick * picture.width;
  std::array<int, kTiles * kTiles> bright{}, dark{};
  std::vector<uint8_t> kinds(picture.width);
  for (int y = 0; y < height; y += 3) {
    const uint8_t* is = picture.read().row(y + kThick) + kThick;
    const uint8_t* was = lit.read().row(y + kThick) + kThick;
    uint8_t* kind = kinds.data();
#pragma GCC ivdep
    for (int x = 0; x < width * kTiles; ++x) {
      const auto is_thin = [&](const uint8_t* a, const uint8_t* b) {
        const auto at = [&](int way) { return excess(a[x + way], b[x + way]); };
        const uint8_t beside =
            std::min(std::max(at(-kThick), at(kThick)), std::max(at(-down), at(down)));
        return excess(at(0), beside) > kBright;
      };
      kind[x] = is_thin(is, was) + 2 * is_thin(was, is);
    }
    for (int tile = 0; tile < kTiles; ++tile) {
      const int place = y * kTiles / height * kTiles + tile;
      for (int x = tile * width; x < (tile + 1) * width; ++x) {
        bright[place] += kind[x] & 1, dark[place] += kind[x] >> 1;
      }
    }
  }
  // Noise, sway and crowds give as many thin dark things.
  int votes = 0;
  for (int i = 0; i < kTiles * kTiles; ++i) {
    votes += (bright[i] > 2 * dark[i]) - (dark[i] > 2 * bright[i]);
  }
  return votes > kSpeckled * kTiles * kTiles;
}

void remove_specks(Grey& picture, const Grey& lit) {
  Grey brighter = picture, spare = picture;
  const int count = std::ssize(picture.values);
  uint8_t *is = picture.values.data(), *light = brighter.values.data();
  const uint8_t* was = lit.values.data();
  for (int i = 0; i < count; ++i) light[i] = excess(is[i], was[i]);
  // The filter repeats the edges, which would make a speck there thick.
  for (const int y : {0, picture.height - 1})
    std::fill_n(brighter.write().row(y), picture.width, 0);
  for (int i = 0; i < count; i += picture.width) light[i] = light[i + picture.width - 1] = 0;
  filter<kThick / 2>(brighter, spare, kThick / 2, kLeast);
  filter<kThick / 2>(spare, brighter, kThick / 2, kMost);
  for (int i = 0; i < count; ++i) is[i] = std::min(is[i], was[i]) + light[i];
}

}  // namespace kinetrace::track
