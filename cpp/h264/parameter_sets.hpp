// Sequence and picture parameter sets (7.3.2.1, 7.3.2.2, E.1), without what only pixels need.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "syntax/bit_reader.hpp"
#include "syntax/placement.hpp"

namespace kinetrace::h264 {

using namespace syntax;

inline constexpr int kMaxFrames = 16;  // that are kept for reference, or that wait for output

struct Sps {
  bool operator==(const Sps&) const = default;

  int profile = 0;
  bool lacks_8x8 = false;  // it vows to keep to a profile whose PPS ends before that flag
  int chroma_format = 1;   // ChromaArrayType
  bool separate_planes = false;
  int luma_depth = 8, chroma_depth = 8;
  int frame_num_bits = 0;

  int poc_type = 0, poc_bits = 0;
  bool poc_has_deltas = false;  // this and the next three are for type 1
  int non_reference_offset = 0, bottom_offset = 0;
  std::vector<std::int64_t> cycle_offsets;  // running sums of offset_for_ref_frame, from 0

  int max_references = 0;  // at least 1
  int max_reordered = 0;   // how many frames can come before one and be shown after it
  int columns = 0, rows = 0;
  Rectangle window{};  // what is left after cropping
  bool frames_only = true, mbaff = false, direct_8x8_inference = false;
};

struct Pps {
  int sps_id = 0;
  bool cabac = false, has_bottom_poc = false, slice_groups = false;
  std::array<int, 2> list_sizes{};
  bool weights_p = false, weights_b = false;  // whether such slices carry a table of weights
  int qp = 0;
  bool has_deblocking = false, has_redundant_count = false, transform_8x8 = false;
};

class ParameterSets {
 public:
  static constexpr int kSpsIds = 32, kPpsIds = 256;

  void add_sps(Bytes payload);
  void add_pps(Bytes payload);

  // These throw Damage if the set is missing, and InputError if its frames are too large.
  const Pps& pps(int id) const;
  const std::shared_ptr<const Sps>& sps(int id) const;

 private:
  std::array<std::shared_ptr<const Sps>, kSpsIds> sps_;
  std::array<std::optional<Pps>, kPpsIds> pps_;
};

}  // namespace kinetrace::h264
