// NAL units: finding them, their headers and their payloads (7.3.1, Annex B).
#pragma once

#include <cstdint>
#include <vector>

#include "hevc/parser/bit_reader.hpp"

namespace kinetrace::hevc {

struct NalHeader {
  static constexpr int kSize = 2;
  static constexpr int kCra = 21, kSps = 33, kPps = 34, kEndOfSequence = 36, kEndOfStream = 37;

  explicit NalHeader(Bytes unit);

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

// Takes the first unit, which may be empty, off `data`. With a `length_size` of 0, units lie
// between start codes. A length beyond the end of `data` takes the rest and throws Damage.
Bytes take_unit(Bytes& data, int length_size);

// The unit's payload without its emulation prevention bytes.
void unescape(Bytes unit, std::vector<std::uint8_t>& payload);

}  // namespace kinetrace::hevc
