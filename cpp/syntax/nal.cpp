#include "syntax/nal.hpp"

#include <algorithm>
#include <cstring>

#include "core/error.hpp"

namespace kinetrace::syntax {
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

// The first unit, which may be empty. A length beyond the end takes the rest and throws Damage.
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

}  // namespace

void Losses::note(const char* cause) {
  if (!first) first = cause;
  if (std::ranges::find(causes, cause) == causes.end()) causes.emplace_back(cause);
}

void for_each_unit(Bytes data, int length_size, Losses& lost,
                   const std::function<void(Bytes)>& read) {
  if (length_size < 0 || length_size > 4) {
    throw InputError("a NAL unit's length takes 0 to 4 bytes, got " + std::to_string(length_size));
  }
  if (length_size == 0 && !take_unit(data, 0).empty()) lost.note("data comes before a start code");
  while (!data.empty()) {
    try {
      if (const Bytes unit = take_unit(data, length_size); !unit.empty()) read(unit);
    } catch (const Damage& damage) {
      lost.note(damage.cause);
    }
  }
}

void unescape(Bytes unit, int header_size, std::vector<std::uint8_t>& payload) {
  payload.clear();
  for (take(unit, header_size); !unit.empty(); take(unit, 1)) {
    const Bytes run = take(unit, find_after_zeros(unit, 3));
    payload.insert(payload.end(), run.begin(), run.end());
  }
}

}  // namespace kinetrace::syntax
