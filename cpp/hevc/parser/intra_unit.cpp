#include "hevc/parser/intra_unit.hpp"

#include <algorithm>

namespace kinetrace::hevc {
namespace {

// The direction of each mode once chroma is squeezed to half its width.
constexpr std::uint8_t kModeIn422[35] = {0,  1,  2,  2,  2,  2,  3,  5,  7,  8,  10, 11,
                                         13, 15, 16, 18, 19, 20, 21, 22, 23, 23, 24, 24,
                                         25, 25, 26, 27, 27, 28, 28, 29, 29, 30, 31};

void add_part(SliceState& s, int x, int y, int size, int mode) {
  Part part;
  part.x = static_cast<std::uint16_t>(x);
  part.y = static_cast<std::uint16_t>(y);
  part.width = part.height = static_cast<std::uint8_t>(size);
  part.depth = static_cast<std::uint8_t>(s.unit.depth);
  part.intra_mode = static_cast<std::uint8_t>(mode);
  s.frontier.add(part);
  ++s.tally.parts;
}

void skip_pcm_samples(SliceState& s) {
  constexpr int kChromaHalves[] = {0, 1, 2, 4};  // chroma samples for two of luma
  const int halves = kChromaHalves[static_cast<int>(s.sps.chroma)];
  const int bits_for_two = 2 * s.sps.pcm_luma_depth + halves * s.sps.pcm_chroma_depth;
  s.cabac.start(s.cabac.finish() + (bits_for_two << 2 * s.unit.log2_size) / 16);
}

std::array<int, 3> probable_modes(const SliceState& s, int x, int y) {
  const int left = s.frontier.left_of(x, y).intra_mode;
  const bool at_ctu_top = (y & ((1 << s.sps.log2_ctu) - 1)) == 0;
  const int above = at_ctu_top ? kDcMode : s.frontier.above(x, y).intra_mode;
  if (left != above) {
    const bool has_planar = left == kPlanarMode || above == kPlanarMode;
    const bool has_dc = left == kDcMode || above == kDcMode;
    return {left, above, !has_planar ? kPlanarMode : !has_dc ? kDcMode : kVerticalMode};
  }
  if (left <= kDcMode) return {kPlanarMode, kDcMode, kVerticalMode};
  return {left, 2 + (left + 29) % 32, 2 + (left - 1) % 32};
}

int read_luma_mode(SliceState& s, int x, int y, bool probable) {
  const auto [a, b, c] = probable_modes(s, x, y);
  if (probable) return std::array{a, b, c}[s.cabac.unary(2)];
  const int low = std::min({a, b, c}), high = std::max({a, b, c});
  int mode = s.cabac.bypass(5);
  for (const int taken : {low, a + b + c - low - high, high}) mode += mode >= taken;
  return mode;
}

void read_chroma_mode(SliceState& s, int quarter) {
  constexpr int kChoices[] = {kPlanarMode, kVerticalMode, kHorizontalMode, kDcMode};
  constexpr int kSubstitute = 34;
  int mode = s.unit.luma_modes[quarter];
  s.unit.chroma_derived[quarter] = !s.cabac.bin(s.contexts.chroma_mode);
  if (!s.unit.chroma_derived[quarter]) {
    const int chosen = kChoices[s.cabac.bypass(2)];
    mode = chosen == mode ? kSubstitute : chosen;
  }
  s.unit.chroma_modes[quarter] = s.sps.chroma == Chroma::c422 ? kModeIn422[mode] : mode;
}

}  // namespace

bool read_intra_unit(SliceState& s) {
  UnitState& unit = s.unit;
  const Sps& sps = s.sps;
  unit.whole = unit.log2_size > sps.log2_min_cu || s.cabac.bin(s.contexts.part_mode[0]);
  if (unit.whole && sps.pcm && sps.log2_min_pcm <= unit.log2_size &&
      unit.log2_size <= sps.log2_max_pcm && s.cabac.terminates()) {
    skip_pcm_samples(s);
    add_part(s, unit.x, unit.y, 1 << unit.log2_size, kDcMode);
    return false;
  }

  const int parts = unit.whole ? 1 : 4, size = 1 << (unit.log2_size - !unit.whole);
  std::array<bool, 4> probable{};
  for (int i = 0; i < parts; ++i) probable[i] = s.cabac.bin(s.contexts.probable_mode);
  for (int i = 0; i < parts; ++i) {
    const int x = unit.x + i % 2 * size, y = unit.y + i / 2 * size;
    unit.luma_modes[i] = read_luma_mode(s, x, y, probable[i]);
    add_part(s, x, y, size, unit.luma_modes[i]);
  }
  const int chroma_parts = sps.chroma == Chroma::c444 ? parts : sps.chroma != Chroma::none;
  for (int i = 0; i < chroma_parts; ++i) read_chroma_mode(s, i);
  return true;
}

}  // namespace kinetrace::hevc
