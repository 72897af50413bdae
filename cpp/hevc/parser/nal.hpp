// The header of a NAL unit (7.3.1.2).
#pragma once

#include "syntax/nal.hpp"

namespace kinetrace::hevc {

using namespace syntax;

struct NalHeader {
  static constexpr int kSize = 2;
  static constexpr int kCra = 21, kSps = 33, kPps = 34, kEndOfSequence = 36, kEndOfStream = 37;

  explicit NalHeader(Bytes unit) {
    BitReader in(unit, "a NAL unit's header is damaged");
    in.check(!in.flag());
    type = in.bits(6);
    layer = in.bits(6);
    temporal_id = in.bits(3) - 1;
    in.check(temporal_id >= 0);
  }

  bool is_slice() const { return type <= 9 || is_random_access(); }
  bool is_random_access() const { return 16 <= type && type <= kCra; }
  bool is_idr() const { return type == 19 || type == 20; }
  bool is_rasl() const { return type == 8 || type == 9; }
  // Whether later pictures count their order from this one (prevTid0Pic).
  bool anchors_order() const {
    return temporal_id == 0 && (is_random_access() || (type < 6 && type % 2 == 1));
  }

  int type, layer, temporal_id;
};

}  // namespace kinetrace::hevc
