// NAL units, which HEVC and H.264 frame and escape alike (7.3.1, Annex B).
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "syntax/bit_reader.hpp"

namespace kinetrace::syntax {

// Why data that belongs to no output picture was dropped. Each cause stands once.
struct Losses {
  void note(const char* cause);

  std::vector<std::string> causes;
  const char* first = nullptr;
};

// Calls `read` with each unit that is not empty. Units lie between start codes if `length_size` is
// 0, or else each after that many bytes of length. Damage ends one unit, and is noted in `lost`.
void for_each_unit(Bytes data, int length_size, Losses& lost,
                   const std::function<void(Bytes)>& read);

// What follows the unit's header, without its emulation prevention bytes.
void unescape(Bytes unit, int header_size, std::vector<std::uint8_t>& payload);

}  // namespace kinetrace::syntax
