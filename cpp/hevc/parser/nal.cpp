#include "hevc/parser/nal.hpp"

#include <algorithm>
#include <cstring>

namespace kinetrace::hevc {
namespace {

// The index of `last` in the first run of 0, 0, `last`, or else the size.
std::size_t find_after_zeros(Bytes data, int last) {
  for (std::size_t at = 2; at < data.size(); ++at) {
    const void* found = std::memchr(&data[at], last, data.size() - at);
    if (!found) break;
    at = static_cast<const std::uint8_t*>(found) - data.data();
    if (data[at - 1] == 0 && data[at - 2] == 0) return at;
  }
  return data.size();
}

Bytes take(Bytes& data, std::size_t count) {
  const Bytes head = data.first(std::min(count, data.size()));
  data = data.subspan(head.size());
  return head;
}

}  // namespace

NalHeader::NalHeader(Bytes unit) {
  BitReader in(unit, "a NAL unit's header is damaged");
  in.check(!in.flag());
  type = in.bits(6);
  layer = in.bits(6);
  temporal_id = in.bits(3) - 1;
  in.check(temporal_id >= 0);
}

Bytes take_unit(Bytes& data, int length_size) {
  if (length_size > 0) {
    std::size_t length = 0;
    for (const std::uint8_t byte : take(data, length_size)) length = length << 8 | byte;
    const Bytes unit = take(data, length);
    require(unit.size() == length, "a NAL unit is cut short");
    return unit;
  }
  Bytes unit = take(data, find_after_zeros(data, 1));
  take(data, 1);
  while (!unit.empty() && unit.back() == 0) unit = unit.first(unit.size() - 1);
  return unit;
}

void unescape(Bytes unit, std::vector<std::uint8_t>& payload) {
  payload.clear();
  for (take(unit, NalHeader::kSize); !unit.empty(); take(unit, 1)) {
    const Bytes run = take(unit, find_after_zeros(unit, 3));
    payload.insert(payload.end(), run.begin(), run.end());
  }
}

}  // namespace kinetrace::hevc
