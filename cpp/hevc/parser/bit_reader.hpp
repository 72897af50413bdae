// The codes that headers are written in (7.2, 9.2).
#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "hevc/parser/damage.hpp"

namespace kinetrace::hevc {

using Bytes = std::span<const std::uint8_t>;

// Reading past the end, or a value out of its range, throws Damage with the reader's cause.
class BitReader {
 public:
  BitReader(Bytes data, const char* cause) : data_(data), cause_(cause) {}

  void check(bool condition) const { require(condition, cause_); }

  void skip(std::size_t count) {
    check(count <= 8 * data_.size() - position_);
    position_ += count;
  }

  bool flag() {
    const std::size_t at = position_;
    skip(1);
    return data_[at / 8] >> (7 - at % 8) & 1;
  }

  // u(n), for n up to 31.
  int bits(int count) {
    int value = 0;
    while (count-- > 0) value = 2 * value + flag();
    return value;
  }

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

  // Reads byte_alignment(), and returns the bytes after it.
  Bytes align() {
    check(flag());
    while (position_ % 8 != 0) check(!flag());
    return data_.subspan(position_ / 8);
  }

 private:
  std::int64_t golomb() {
    int zeros = 0;
    while (!flag()) check(++zeros < 32);
    return (std::int64_t{1} << zeros) - 1 + bits(zeros);
  }

  Bytes data_;
  const char* cause_;
  std::size_t position_ = 0;
};

}  // namespace kinetrace::hevc
