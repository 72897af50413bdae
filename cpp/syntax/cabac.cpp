#include "syntax/cabac.hpp"

#include <cmath>

namespace kinetrace::syntax {
namespace {

// rangeTabLps and transIdxLps.
constexpr std::uint8_t kUnlikelyRange[64][4] = {
    {128, 176, 208, 240}, {128, 167, 197, 227}, {128, 158, 187, 216}, {123, 150, 178, 205},
    {116, 142, 169, 195}, {111, 135, 160, 185}, {105, 128, 152, 175}, {100, 122, 144, 166},
    {95, 116, 137, 158},  {90, 110, 130, 150},  {85, 104, 123, 142},  {81, 99, 117, 135},
    {77, 94, 111, 128},   {73, 89, 105, 122},   {69, 85, 100, 116},   {66, 80, 95, 110},
    {62, 76, 90, 104},    {59, 72, 86, 99},     {56, 69, 81, 94},     {53, 65, 77, 89},
    {51, 62, 73, 85},     {48, 59, 69, 80},     {46, 56, 66, 76},     {43, 53, 63, 72},
    {41, 50, 59, 69},     {39, 48, 56, 65},     {37, 45, 54, 62},     {35, 43, 51, 59},
    {33, 41, 48, 56},     {32, 39, 46, 53},     {30, 37, 43, 50},     {29, 35, 41, 48},
    {27, 33, 39, 45},     {26, 31, 37, 43},     {24, 30, 35, 41},     {23, 28, 33, 39},
    {22, 27, 32, 37},     {21, 26, 30, 35},     {20, 24, 29, 33},     {19, 23, 27, 31},
    {18, 22, 26, 30},     {17, 21, 25, 28},     {16, 20, 23, 27},     {15, 19, 22, 25},
    {14, 18, 21, 24},     {14, 17, 20, 23},     {13, 16, 19, 22},     {12, 15, 18, 21},
    {12, 14, 17, 20},     {11, 14, 16, 19},     {11, 13, 15, 18},     {10, 12, 15, 17},
    {10, 12, 14, 16},     {9, 11, 13, 15},      {9, 11, 12, 14},      {8, 10, 12, 14},
    {8, 9, 11, 13},       {7, 9, 11, 12},       {7, 9, 10, 12},       {7, 8, 10, 11},
    {6, 8, 9, 11},        {6, 7, 9, 10},        {6, 7, 8, 9},         {2, 2, 2, 2}};
constexpr std::uint8_t kAfterUnlikely[64] = {
    0,  0,  1,  2,  2,  4,  4,  5,  6,  7,  8,  9,  9,  11, 11, 12, 13, 13, 15, 15, 16, 16,
    18, 18, 19, 19, 21, 21, 22, 22, 23, 24, 24, 25, 26, 26, 27, 27, 28, 29, 29, 30, 30, 30,
    31, 32, 32, 33, 33, 33, 34, 34, 35, 35, 35, 36, 36, 36, 37, 37, 37, 38, 38, 63};

}  // namespace

constexpr std::array<Context, 128> kContexts = [] {
  std::array<Context, 128> contexts{};
  for (std::uint64_t state = 0; state < 128; ++state) {
    std::uint64_t row = 0;
    for (const int range : kUnlikelyRange[state / 2]) row = row << 8 | range;
    contexts[state] = Context{row << 31 | state};
  }
  return contexts;
}();

constexpr std::array<std::array<Context, 2>, 128> kTransitions = [] {
  std::array<std::array<Context, 2>, 128> rows{};
  for (int context = 0; context < 128; ++context) {
    const int state = context / 2, likely = context % 2;
    rows[context] = {kContexts[2 * std::min(state + 1, 62) + likely],
                     kContexts[2 * kAfterUnlikely[state] + (likely ^ (state == 0))]};
  }
  return rows;
}();

const std::array<double, 256> kLog2Range = [] {
  std::array<double, 256> logs;
  for (int i = 0; i < 256; ++i) logs[i] = std::log2(256.0 + i);
  return logs;
}();

void Cabac::start(std::size_t offset) {
  offset_ = offset;
  value_ = 0;
  spare_ = -9;
  range_ = std::uint64_t{510} << kBelow;
  const std::size_t left_over = offset < data_.size() ? (data_.size() - offset) % 4 : 0;
  tail_ = 0;
  for (const std::uint32_t byte : data_.last(left_over)) tail_ = tail_ << 8 | byte;
  if (left_over > 0) tail_ <<= 32 - 8 * left_over;
  reserve(0);
  require(value_ < range_, kDamaged);
}

std::size_t Cabac::finish() const {
  require(!overran(), kCutShort);
  // The last bit that the decoder took is a 1, and zeros fill its byte.
  const std::int64_t last = consumed() - 1;
  require((data_[last / 8] << last % 8 & 255) == 128, kDamaged);
  return last / 8 + 1;
}

}  // namespace kinetrace::syntax
