// The arithmetic decoder (9.3.4.3 of H.265, 9.3.3.2 of H.264).
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "syntax/bit_reader.hpp"

namespace kinetrace::syntax {

// A context carries its row of rangeTabLps, so that a bin waits for one load only. The row's four
// bytes lie just below the top bit. The low byte is the state: twice the probability state, plus
// the likelier value.
enum class Context : std::uint64_t {};

extern const std::array<Context, 128> kContexts;  // by state
// What follows each state, after the likely value and after the other.
extern const std::array<std::array<Context, 2>, 128> kTransitions;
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
  double position() const { return static_cast<double>(consumed()) - kLog2Range[range() - 256]; }
  // The same in sixteenths of a bit, with a straight line in place of the logarithm.
  std::int64_t sixteenths() const { return 16 * consumed() - range() / 16; }

  [[gnu::always_inline]] unsigned bin(Context& context) {
    const auto row = static_cast<std::uint64_t>(context);
    const std::uint64_t narrow = unlikely_range(row), wide = range_ - narrow;
    const unsigned unlikely = value_ >= wide;
    value_ -= wide & -std::uint64_t{unlikely};
    range_ = __builtin_expect_with_probability(unlikely, 1, 0.5) ? narrow : wide;
    context = kTransitions[row & 255][unlikely];
    renormalise();
    return (row ^ unlikely) & 1;
  }

  // The same, but quicker for a bin that is mostly 0 and that the caller branches on.
  [[gnu::always_inline]] unsigned sparse_bin(Context& context) {
    const auto row = static_cast<std::uint64_t>(context);
    const std::uint64_t wide = range_ - unlikely_range(row);
    if (value_ >= wide || (row & 1)) return bin(context);
    const unsigned shift = wide < kHalf;
    range_ = wide << shift;
    value_ <<= shift;
    spare_ -= shift;
    context = kTransitions[row & 255][0];
    reserve(0);
    return 0;
  }

  // The same, but quicker for a bin that nearly always has its likelier value.
  [[gnu::always_inline]] unsigned expected_bin(Context& context) {
    const auto row = static_cast<std::uint64_t>(context);
    const std::uint64_t wide = range_ - unlikely_range(row);
    if (value_ >= wide || wide < kHalf) [[unlikely]] {
      return bin(context);
    }
    range_ = wide;
    context = kTransitions[row & 255][0];
    return row & 1;
  }

  [[gnu::always_inline]] bool terminates() {
    const std::uint64_t wide = range_ - (std::uint64_t{2} << kBelow);
    if (value_ >= wide) return true;
    range_ = wide;
    if (wide < kHalf) renormalise();
    return false;
  }

  [[gnu::always_inline]] bool bypass() {
    reserve(1);
    const bool bit = value_ >= range_ / 2;
    value_ = 2 * value_ - (range_ & -std::uint64_t{bit});
    --spare_;
    return bit;
  }

  // The next `count` bypass bins, at most 23, are the digits of a long division by the range.
  [[gnu::always_inline]] unsigned peek(int count) {
    reserve(count);
    return static_cast<std::uint32_t>(value_ >> (kBelow - count)) / range();
  }

  // Consumes the first `count` of the bins just peeked at, which are `bins`.
  [[gnu::always_inline]] void drop(unsigned bins, int count) {
    spare_ -= count;
    value_ = (value_ << count) - bins * range_;
  }

  [[gnu::always_inline]] unsigned bypass(int count) {
    const unsigned bins = peek(count);
    drop(bins, count);
    return bins;
  }

  // Truncated unary, in bypass bins.
  [[gnu::always_inline]] int unary(int max) {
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
    range_ = kHalf;
    require(value_ < range_, kDamaged);
  }

  static constexpr const char* kDamaged = "a slice's data is damaged";
  static constexpr const char* kCutShort = "a slice's data ends too soon";

 private:
  // The range and the offset, of 9 bits, lie at the top of their words, with this many bits below.
  static constexpr int kBelow = 55;
  static constexpr std::uint64_t kHalf = std::uint64_t{256} << kBelow;

  unsigned range() const { return static_cast<unsigned>(range_ >> kBelow); }

  [[gnu::always_inline]] std::uint64_t unlikely_range(std::uint64_t row) const {
    return row << (range_ >> (kBelow + 3) & 24) & std::uint64_t{255} << kBelow;
  }

  [[gnu::always_inline]] void renormalise() {
    const int shift = __builtin_clzll(range_);
    range_ <<= shift;
    value_ <<= shift;
    spare_ -= shift;
    reserve(0);
  }

  // It calls nothing, so that its callers need not save their registers.
  [[gnu::always_inline]] void reserve(int count) {
    if (spare_ >= count) [[likely]] {
      return;
    }
    std::uint32_t word = offset_ < data_.size() ? tail_ : 0;
    if (offset_ + 4 <= data_.size()) [[likely]] {
      const std::uint8_t* at = data_.data() + offset_;
      word = std::uint32_t{at[0]} << 24 | at[1] << 16 | at[2] << 8 | at[3];
    }
    value_ |= std::uint64_t{word} << (kBelow - 32 - spare_);
    offset_ += 4;
    spare_ += 32;
  }

  Bytes data_;
  std::size_t offset_ = 0;
  std::uint32_t tail_ = 0;  // the bytes that do not fill a last word
  int spare_ = 0;
  std::uint64_t value_ = 0;  // the standard's offset, followed by `spare_` bits read ahead
  std::uint64_t range_ = kHalf;
};

}  // namespace kinetrace::syntax
