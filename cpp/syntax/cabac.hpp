// The arithmetic decoder (9.3.4.3 of H.265, 9.3.3.2 of H.264).
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "syntax/bit_reader.hpp"

namespace kinetrace::syntax {

// Twice the probability state, plus the likelier value. A byte would alias everything.
using Context = std::uint16_t;

// A context's row of the standard's tables, packed so that the range is not needed to load it.
struct alignas(16) Transition {
  std::uint32_t unlikely_ranges;  // a byte for each quarter of the range
  std::uint32_t unlikely_shifts;  // what renormalises each
  std::array<Context, 2> next;    // after the likely value, and after the other
};
extern const std::array<Transition, 128> kTransitions;
extern const std::array<double, 256> kLog2Range;  // from 256 up

// Past the end of the data it reads zeros, and `overran` tells.
class Cabac {
 public:
  static constexpr int kPeekBits = 16;

  Cabac() = default;
  explicit Cabac(Bytes data) : data_(data) { start(0); }

  // Begins a new arithmetic code at a byte of the data.
  void start(std::size_t offset);
  // After a terminating bin of 1: checks the code's last bits, and returns the next byte's offset.
  std::size_t finish() const;
  std::int64_t consumed() const { return 8 * static_cast<std::int64_t>(offset_) - spare_; }
  bool overran() const { return consumed() > 8 * static_cast<std::int64_t>(data_.size()); }
  // Bits used, with the fraction by which the range has narrowed. Only differences have meaning.
  double position() const { return static_cast<double>(consumed()) - kLog2Range[range_ - 256]; }

  [[gnu::always_inline]] unsigned bin(Context& context) {
    const unsigned state = context;
    const Transition& row = kTransitions[state];
    const unsigned byte = range_ >> 3 & 24;
    const unsigned narrow = row.unlikely_ranges >> byte & 255;
    const unsigned wide = range_ - narrow;
    const std::uint64_t threshold = std::uint64_t{wide} << spare_;
    const unsigned unlikely = value_ >= threshold;
    const std::uint64_t mask = -std::uint64_t{unlikely};
    const auto choose = [&](unsigned if_likely, unsigned if_not) {
      return if_likely ^ ((if_likely ^ if_not) & static_cast<unsigned>(mask));
    };
    const unsigned shift = choose(wide >> 8 ^ 1, row.unlikely_shifts >> byte & 255);
    value_ -= threshold & mask;
    range_ = choose(wide, narrow) << shift;
    spare_ -= shift;
    context = row.next[unlikely];
    reserve(0);
    return (state & 1) ^ unlikely;
  }

  // The same, for a bin that the caller branches on. One that is foreseen then costs less.
  [[gnu::always_inline]] unsigned expected_bin(Context& context) {
    const unsigned state = context;
    const Transition& row = kTransitions[state];
    const unsigned byte = range_ >> 3 & 24;
    const unsigned narrow = row.unlikely_ranges >> byte & 255;
    const unsigned wide = range_ - narrow;
    const std::uint64_t threshold = std::uint64_t{wide} << spare_;
    const unsigned unlikely = value_ >= threshold;
    unsigned shift = wide >> 8 ^ 1;
    if (unlikely) {
      shift = row.unlikely_shifts >> byte & 255;
      value_ -= threshold;
      range_ = narrow << shift;
      context = row.next[1];
    } else {
      range_ = wide << shift;
      context = row.next[0];
    }
    spare_ -= shift;
    reserve(0);
    return (state & 1) ^ unlikely;
  }

  bool terminates() {
    if (value_ >= std::uint64_t{range_ - 2} << spare_) return true;
    range_ -= 2;
    const unsigned shift = range_ >> 8 ^ 1;
    range_ <<= shift;
    spare_ -= shift;
    reserve(0);
    return false;
  }

  bool bypass() {
    reserve(1);
    const std::uint64_t threshold = std::uint64_t{range_} << --spare_;
    const bool bit = value_ >= threshold;
    value_ -= threshold & -std::uint64_t{bit};
    return bit;
  }

  // The next `count` bypass bins, at most 23, are the digits of a long division by the range.
  [[gnu::always_inline]] unsigned peek(int count) {
    reserve(count);
    return static_cast<std::uint32_t>(value_ >> (spare_ - count)) / range_;
  }

  // Consumes the first `count` of the bins just peeked at, which are `bins`.
  [[gnu::always_inline]] void drop(unsigned bins, int count) {
    spare_ -= count;
    value_ -= std::uint64_t{bins * range_} << spare_;
  }

  [[gnu::always_inline]] unsigned bypass(int count) {
    const unsigned bins = peek(count);
    drop(bins, count);
    return bins;
  }

  // Truncated unary, in bypass bins.
  int unary(int max) {
    int value = 0;
    while (value < max && bypass()) ++value;
    return value;
  }

  // Exp-Golomb of the given order (9.3.3.5), for values of about 16 bits at most.
  int golomb(int order) {
    const int prefix = unary(kPeekBits);
    require(prefix < kPeekBits, kDamaged);
    return (((1 << prefix) - 1) << order) + bypass(prefix + order);
  }

  void align() {
    range_ = 256;
    require(value_ >> spare_ < range_, kDamaged);
  }

  static constexpr const char* kDamaged = "a slice's data is damaged";
  static constexpr const char* kCutShort = "a slice's data ends too soon";

 private:
  [[gnu::always_inline]] void reserve(int count) {
    if (spare_ >= count) [[likely]] {
      return;
    }
    value_ = value_ << 32 | word_at(data_, offset_);
    offset_ += 4;
    spare_ += 32;
  }

  [[gnu::always_inline]] static std::uint32_t word_at(Bytes data, std::size_t offset) {
    if (offset + 4 > data.size()) [[unlikely]] {
      return last_word_at(data, offset);
    }
    const std::uint8_t* at = data.data() + offset;
    return std::uint32_t{at[0]} << 24 | at[1] << 16 | at[2] << 8 | at[3];
  }
  [[gnu::cold]] static std::uint32_t last_word_at(Bytes data, std::size_t offset);

  Bytes data_;
  std::size_t offset_ = 0;
  std::uint64_t value_ = 0;  // the standard's offset, followed by `spare_` bits read ahead
  int spare_ = 0;
  unsigned range_ = 510;
};

}  // namespace kinetrace::syntax
