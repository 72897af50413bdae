#include "hevc/parser/unused_syntax.hpp"

namespace kinetrace::hevc {
namespace {

// hrd_parameters() (E.2.2).
void skip_buffering(BitReader& in, int sub_layers) {
  const int kinds = std::popcount(static_cast<unsigned>(in.bits(2)));  // NAL and VCL
  bool sub_pictures = false;
  if (kinds > 0) {
    sub_pictures = in.flag();
    in.skip(sub_pictures ? 46 : 23);  // scales and lengths
  }
  for (int layer = 0; layer < sub_layers; ++layer) {
    const bool fixed_rate = in.flag() || in.flag();
    if (fixed_rate) in.skip_codes(1);
    const bool low_delay = !fixed_rate && in.flag();
    const int buffers = low_delay ? 1 : in.ue(31) + 1;
    for (int i = 0; i < kinds * buffers; ++i) {
      in.skip_codes(sub_pictures ? 4 : 2);
      in.skip(1);
    }
  }
}

}  // namespace

void skip_sub_layer_profiles(BitReader& in, int sub_layers) {
  if (sub_layers == 1) return;
  int size = 0;
  for (int layer = 1; layer < sub_layers; ++layer) {
    if (in.flag()) size += 88;  // a profile
    if (in.flag()) size += 8;   // a level
  }
  in.skip(2 * (9 - sub_layers) + size);
}

void skip_scaling_lists(BitReader& in) {
  for (int size = 0; size < 4; ++size) {
    for (int matrix = 0; matrix < (size == 3 ? 2 : 6); ++matrix) {
      const int coefficients = (size == 0 ? 16 : 64) + (size > 1);
      in.skip_codes(in.flag() ? coefficients : 1);
    }
  }
}

void skip_usability(BitReader& in, int sub_layers) {
  if (in.flag() && in.bits(8) == 255) in.skip(32);  // aspect ratio
  if (in.flag()) in.skip(1);                        // overscan
  if (in.flag()) {                                  // signal type and colours
    in.skip(4);
    if (in.flag()) in.skip(24);
  }
  if (in.flag()) in.skip_codes(2);  // chroma location
  in.skip(3);                       // neutral chroma and fields
  if (in.flag()) in.skip_codes(4);  // display window
  if (in.flag()) {                  // timing
    in.skip(64);
    if (in.flag()) in.skip_codes(1);
    if (in.flag()) skip_buffering(in, sub_layers);
  }
  if (in.flag()) {  // restrictions
    in.skip(3);
    in.skip_codes(5);
  }
}

void skip_weights(BitReader& in, std::span<const int> list_sizes, bool has_chroma) {
  in.skip_codes(1 + has_chroma);
  for (const int size : list_sizes) {
    const int luma = std::popcount(static_cast<unsigned>(in.bits(size)));
    const int chroma = has_chroma ? std::popcount(static_cast<unsigned>(in.bits(size))) : 0;
    in.skip_codes(2 * luma + 4 * chroma);
  }
}

}  // namespace kinetrace::hevc
