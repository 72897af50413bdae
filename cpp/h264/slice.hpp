// Slice data (7.3.4), and what it needs to know from the headers.
#pragma once

#include <array>
#include <cstddef>

#include "h264/picture.hpp"
#include "syntax/bit_reader.hpp"

namespace kinetrace::h264 {

struct Reference {
  const Picture* picture = nullptr;  // null where the list has no entry
  bool bottom = false;               // which field, in a field's list
  bool long_term = false;
};

struct Slice {
  enum Type { kP, kB, kI, kSp, kSi };  // slice_type % 5

  // From the parameter sets.
  int chroma_format = 1;  // ChromaArrayType, which is 0 for separate colour planes
  int luma_depth = 8, chroma_depth = 8;
  bool direct_8x8_inference = true;
  bool cabac = false;
  bool transform_8x8 = false;

  // From the slice header.
  Type type = kI;
  int first_macroblock = 0;  // first_mb_in_slice, which read_slice_data checks
  int colour_plane = 0;
  bool field = false, bottom = false;
  bool mbaff = false;  // MbaffFrameFlag
  bool spatial_direct = false;
  int cabac_init = 0;               // 0 to 2
  int qp = 26;                      // SliceQPY
  std::array<int, 2> list_sizes{};  // at most 16 for a frame, and 32 for a field; 0 if unused
  std::array<std::array<Reference, 32>, 2> lists{};

  // Read with no other picture: the lists are ignored, but not their sizes. Vectors of P slices
  // are exact. In B slices, direct prediction does without the collocated picture.
  bool alone = false;
};

// Reads the macroblocks that start `position` bits into a NAL unit's unescaped `data`, which runs
// to the unit's end. Throws Damage unless they end just where the data does.
void read_slice_data(const Slice& slice, Bytes data, std::size_t position, Picture& picture);

}  // namespace kinetrace::h264
