#include "hevc/parser/contexts.hpp"

#include <algorithm>
#include <cstdint>

namespace kinetrace::hevc {
namespace {

// The tables have a row for each initType: I slices, P slices and B slices.
constexpr std::uint8_t kLastPosition[3][18] = {
    {110, 110, 124, 125, 140, 153, 125, 127, 140, 109, 111, 143, 127, 111, 79, 108, 123, 63},
    {125, 110, 94, 110, 95, 79, 125, 111, 110, 78, 110, 111, 111, 95, 94, 108, 123, 108},
    {125, 110, 124, 110, 95, 94, 125, 111, 111, 79, 125, 126, 111, 111, 79, 108, 123, 93}};
constexpr std::uint8_t kSignificant[3][44] = {
    {111, 111, 125, 110, 110, 94,  124, 108, 124, 107, 125, 141, 179, 153, 125,
     107, 125, 141, 179, 153, 125, 107, 125, 141, 179, 153, 125, 140, 139, 182,
     182, 152, 136, 152, 136, 153, 136, 139, 111, 136, 139, 111, 141, 111},
    {155, 154, 139, 153, 139, 123, 123, 63,  153, 166, 183, 140, 136, 153, 154,
     166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153, 154, 170, 153, 123,
     123, 107, 121, 107, 121, 167, 151, 183, 140, 151, 183, 140, 140, 140},
    {170, 154, 139, 153, 139, 123, 123, 63,  124, 166, 183, 140, 136, 153, 154,
     166, 183, 140, 136, 153, 154, 166, 183, 140, 136, 153, 154, 170, 153, 138,
     138, 122, 121, 122, 121, 167, 151, 183, 140, 151, 183, 140, 140, 140}};
constexpr std::uint8_t kOver1[3][24] = {
    {140, 92,  137, 138, 140, 152, 138, 139, 153, 74,  149, 92,
     139, 107, 122, 152, 140, 179, 166, 182, 140, 227, 122, 197},
    {154, 196, 196, 167, 154, 152, 167, 182, 182, 134, 149, 136,
     153, 121, 136, 137, 169, 194, 166, 167, 154, 167, 137, 182},
    {154, 196, 167, 167, 154, 152, 167, 182, 182, 134, 149, 136,
     153, 121, 136, 122, 169, 208, 166, 167, 154, 152, 167, 182}};

constexpr std::uint8_t kEven = 154;  // equal odds at any QP, and the filler for unused contexts

class Initialiser {
 public:
  explicit Initialiser(const SliceHeader& slice)
      : row_(slice.type == SliceType::i                            ? 0
             : (slice.type == SliceType::p) != slice.swap_contexts ? 1
                                                                   : 2),
        qp_(std::max(slice.qp, 0)) {}

  Context operator()(int value) const {
    const int slope = (value >> 4) * 5 - 45, offset = (value & 15) * 8 - 16;
    const int state = std::clamp((slope * qp_ >> 4) + offset, 1, 126);
    return kContexts[state < 64 ? 2 * (63 - state) : 2 * (state - 64) + 1];
  }

  Context operator()(int i, int p, int b) const { return (*this)(std::array{i, p, b}[row_]); }

  template <std::size_t N>
  void operator()(std::array<Context, N>& set, const std::uint8_t (&table)[3][N]) const {
    std::ranges::transform(table[row_], set.begin(), *this);
  }

 private:
  int row_, qp_;
};

}  // namespace

Contexts::Contexts(const SliceHeader& slice) {
  const Initialiser init(slice);
  sao_merge = init(153);
  sao_type = init(200, 185, 160);
  init(split_cu, {{139, 141, 157}, {107, 139, 126}, {107, 139, 126}});
  skip = {init(197), init(185), init(201)};
  transquant_bypass = init(kEven);
  intra = init(kEven, 149, 134);
  part_mode = {init(184, 154, 154), init(139), init(154), init(154)};
  probable_mode = init(184, 154, 183);
  chroma_mode = init(63, 152, 152);
  merge = init(kEven, 110, 154);
  merge_index = init(kEven, 122, 137);
  predictor = init(168);
  mvd_over_0 = init(kEven, 140, 169);
  mvd_over_1 = init(198);
  direction = {init(95), init(79), init(63), init(31), init(31)};
  reference.fill(init(153));

  has_residual = init(79);
  init(split_transform, {{153, 138, 138}, {124, 138, 94}, {224, 167, 122}});
  init(luma_coded, {{111, 141}, {153, 111}, {153, 111}});
  init(chroma_coded,
       {{94, 138, 182, 154, 154}, {149, 107, 167, 154, 154}, {149, 92, 167, 154, 154}});
  qp_delta.fill(init(kEven));
  chroma_offset = chroma_offset_index = init(kEven);
  cross_scale.fill(init(kEven));
  cross_sign.fill(init(kEven));

  transform_skip.fill(init(139));
  rdpcm = rdpcm_direction = transform_skip;
  init(last_x, kLastPosition);
  last_y = last_x;
  init(group_coded, {{91, 171, 134, 141}, {121, 140, 61, 154}, {121, 140, 61, 154}});
  init(significant, kSignificant);
  init(over_1, kOver1);
  init(over_2, {{138, 153, 136, 167, 152, 152},
                {107, 167, 91, 122, 107, 167},
                {107, 167, 91, 107, 107, 167}});
}

}  // namespace kinetrace::hevc
