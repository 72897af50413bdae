// The codes that headers, and H.264's slices without CABAC, are written in (7.2, clause 9).
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

#include "syntax/damage.hpp"

namespace kinetrace::syntax {

using Bytes = std::span<const std::uint8_t>;

// Reading past the end, or a value out of its range, throws Damage with the reader's cause.
class BitReader {
 public:
  BitReader(Bytes data, const char* cause) : data_(data), cause_(cause) {
    while (!data.empty() && data.back() == 0) data = data.first(data.size() - 1);
    if (!data.empty()) stop_ = 8 * data.size() - 1 - std::countr_zero(data.back());
  }

  void check(bool condition) const { require(condition, cause_); }

  std::size_t position() const { return position_; }
  // Whether the last 1 of the data, which ends a payload, lies beyond the next bit, or is that bit.
  bool more_data() const { return position_ < stop_; }
  bool at_end() const { return position_ == stop_; }

  // The next 32 bits, with zeros past the end.
  [[gnu::always_inline]] std::uint32_t peek() const {
    const std::size_t at = position_ / 8;
    std::uint64_t word = 0;
    if (at + 8 <= data_.size()) [[likely]] {
      std::memcpy(&word, data_.data() + at, 8);
      if (std::endian::native == std::endian::little) word = __builtin_bswap64(word);
    } else {
      word = last_word(data_.subspan(at));
    }
    return static_cast<std::uint32_t>(word << position_ % 8 >> 32);
  }

  [[gnu::always_inline]] void skip(std::size_t count) {
    check(count <= 8 * data_.size() - position_);
    position_ += count;
  }

  // u(n), for n up to 31.
  [[gnu::always_inline]] int bits(int count) {
    const auto value = static_cast<int>(std::uint64_t{peek()} << count >> 32);
    skip(count);
    return value;
  }

  bool flag() { return bits(1); }

  // One of `count` choices, in as few bits as can tell them apart.
  int index(int count) {
    check(count > 0);
    const int value = bits(std::bit_width(static_cast<unsigned>(count - 1)));
    check(value < count);
    return value;
  }

  int ue(int max) {
    const std::int64_t value = golomb();
    check(value <= max);
    return static_cast<int>(value);
  }

  int se(int min, int max) {
    const std::int64_t code = golomb();
    const std::int64_t value = code % 2 ? (code + 1) / 2 : -code / 2;
    check(min <= value && value <= max);
    return static_cast<int>(value);
  }

  // Steps over ue(v) or se(v) values that nothing depends on.
  void skip_codes(int count) {
    while (count-- > 0) golomb();
  }

  // Reads HEVC's byte_alignment(), and returns the bytes after it.
  Bytes align() {
    check(flag());
    while (position_ % 8 != 0) check(!flag());
    return data_.subspan(position_ / 8);
  }

 private:
  [[gnu::always_inline]] std::int64_t golomb() {
    const std::uint32_t word = peek();
    check(word != 0);
    const int zeros = std::countl_zero(word);
    if (zeros < 16) [[likely]] {
      skip(2 * zeros + 1);
      return (word >> (31 - 2 * zeros)) - 1;
    }
    skip(zeros + 1);
    return (std::int64_t{1} << zeros) - 1 + bits(zeros);
  }

  [[gnu::cold, gnu::noinline]] static std::uint64_t last_word(Bytes rest) {
    std::uint64_t word = 0;
    for (std::size_t at = 0; at < 8; ++at) word = word << 8 | (at < rest.size() ? rest[at] : 0);
    return word;
  }

  Bytes data_;
  const char* cause_;
  std::size_t position_ = 0, stop_ = 0;
};

}  // namespace kinetrace::syntax
