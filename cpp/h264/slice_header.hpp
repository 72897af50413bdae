// The headers of a NAL unit and of a slice (7.3.1, 7.3.3).
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "h264/parameter_sets.hpp"
#include "h264/slice.hpp"

namespace kinetrace::h264 {

struct NalHeader {
  static constexpr int kSize = 1;
  enum Type {
    kSlice = 1,
    kPartitionA,
    kIdr = 5,
    kSei,
    kSps,
    kPps,
    kEndOfSequence = 10,
    kEndOfStream
  };

  explicit NalHeader(Bytes unit) : type(unit[0] & 31), is_reference(unit[0] >> 5 != 0) {
    require(unit[0] < 128, "a NAL unit's header is damaged");
  }

  int type;
  bool is_reference;
};

// What all slices of a frame or field share, and by which the next one is told (7.4.1.2.4).
struct PictureHeader {
  bool operator==(const PictureHeader&) const = default;

  bool is_idr = false, is_reference = false;
  int fields = 3;  // a bit for the top field, and one for the bottom field
  int frame_num = 0, idr_id = 0, poc_lsb = 0;
  std::array<int, 2> poc_deltas{};  // type 0 has only the second
};

// One step of ref_pic_list_modification().
struct ListChange {
  enum Kind { kSubtract, kAdd, kLongTerm, kEnd } kind;
  int value;
};

// One memory_management_control_operation.
struct Marking {
  enum Kind { kEnd, kDropShort, kDropLong, kShortToLong, kLimitLong, kReset, kCurrentToLong } kind;
  int short_term = 0;  // how far the picture number lies below the current one
  int long_term = 0;   // a long-term picture number, an index, or the limit of indices
};

// The reference lists are left for `References` to fill.
struct SliceHeader : Slice {
  std::shared_ptr<const Sps> sps;
  PictureHeader picture;
  bool redundant = false;
  int default_references = 0;  // the size of list 0 in the PPS
  std::array<std::vector<ListChange>, 2> changes;
  std::vector<Marking> markings;
  std::size_t data_position = 0;  // in bits
};

// Throws Damage, or InputError for a tool that is not supported.
SliceHeader read_slice_header(Bytes payload, NalHeader nal, const ParameterSets& sets);

}  // namespace kinetrace::h264
