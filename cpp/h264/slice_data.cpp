// Slice data and the macroblock layer (7.3.4, 7.3.5).
#include <algorithm>
#include <cstdlib>

#include "h264/cabac_reader.hpp"
#include "h264/cavlc_reader.hpp"
#include "h264/motion.hpp"

namespace kinetrace::h264 {
namespace {

// Which lists a part uses: a bit for each, and none for direct prediction.
constexpr std::uint8_t kFirst = 1, kSecond = 2, kBoth = 3;

// Table 7-14: the lists of both halves, for each two types from 4 on.
constexpr std::uint8_t kHalfLists[9][2] = {{kFirst, kFirst},  {kSecond, kSecond}, {kFirst, kSecond},
                                           {kSecond, kFirst}, {kFirst, kBoth},    {kSecond, kBoth},
                                           {kBoth, kFirst},   {kBoth, kSecond},   {kBoth, kBoth}};

// Table 7-18.
struct QuarterType {
  std::uint8_t lists;
  Shape shape;
};
constexpr QuarterType kQuarterTypes[13] = {
    {0, kWhole},        {kFirst, kWhole},      {kSecond, kWhole},   {kBoth, kWhole},
    {kFirst, kTwoRows}, {kFirst, kTwoColumns}, {kSecond, kTwoRows}, {kSecond, kTwoColumns},
    {kBoth, kTwoRows},  {kBoth, kTwoColumns},  {kFirst, kQuarters}, {kSecond, kQuarters},
    {kBoth, kQuarters}};

// How an inter macroblock is predicted, for each of its parts.
struct Prediction {
  std::array<std::uint8_t, 4> lists{kFirst, kFirst, kFirst, kFirst};
  std::array<Shape, 4> shapes{};
  bool has_indices = true;
};

std::uint16_t saturated(std::int64_t value) {
  return static_cast<std::uint16_t>(std::min<std::int64_t>(value, 65535));
}

template <class Reader>
class SliceReader {
 public:
  SliceReader(const Slice& slice, Bytes data, std::size_t position, Picture& picture)
      : slice_(slice),
        picture_(picture),
        around_(slice, &picture.macroblocks[slice.colour_plane * picture.columns * picture.rows],
                picture.columns),
        reader_(slice, data, position, around_),
        motion_(slice, picture, around_),
        position_(reader_.position()) {}

  // `end` is the address after the picture's last.
  void read(int end) {
    while (true) {
      around_.locate();
      if (slice_.mbaff) {
        read_pair();
      } else {
        claim();
        around_.here->field = slice_.field;
        read_macroblock(skipped());
      }
      if (reader_.ends()) return;
      require(around_.address() + 1 < end, "a slice's data runs past the end of its frame");
      around_.advance();
    }
  }

 private:
  void claim() { require(around_.here->kind == Macroblock::kMissing, "a frame's slices overlap"); }
  [[gnu::always_inline]] bool skipped() { return slice_.type != Slice::kI && reader_.skipped(); }

  [[gnu::noinline]] void read_pair() {
    // Until the pair's own flag is read, if it ever is, that of a neighbour holds (7.4.4).
    const int field_neighbours = around_.left->field + around_.above->field;
    bool field = (around_.left != &kOutside ? around_.left : around_.above)->field;
    for (const bool bottom : {true, false}) {
      around_.locate_in_pair(bottom, field);
      claim();
    }
    const bool top_skipped = skipped();
    bool bottom_skipped = false;
    if (top_skipped) {
      around_.here->kind = Macroblock::kSkip;
      around_.locate_in_pair(true, field);
      bottom_skipped = skipped();
    }
    if (!bottom_skipped) field = reader_.field(field_neighbours);
    for (const bool bottom : {false, true}) {
      around_.locate_in_pair(bottom, field);
      read_macroblock(!bottom ? top_skipped : top_skipped ? bottom_skipped : skipped());
    }
  }

  [[gnu::always_inline]] void read_macroblock(bool skip) {
    Macroblock& block = *around_.here;
    if (skip) {
      block.kind = Macroblock::kSkip;
      slice_.type == Slice::kB ? motion_.direct(15) : motion_.skip_in_p_slice();
    } else {
      read_coded();
    }
    const std::int64_t position = reader_.position();
    block.bits = static_cast<std::uint32_t>(position - position_);
    position_ = position;
    ++picture_.covered;
  }

  [[gnu::noinline]] void read_coded() {
    Macroblock& block = *around_.here;
    Coding& coding = around_.begin_coding();
    block.indices = {{{-1, -1, -1, -1}, {-1, -1, -1, -1}}};
    const std::int64_t start = reader_.position();
    const bool is_i = slice_.type == Slice::kI, is_b = slice_.type == Slice::kB;
    const int type = is_i ? reader_.i_type() : is_b ? reader_.b_type() : reader_.p_type();
    const int intra_type = type - (is_i ? 0 : is_b ? 23 : 5);
    if (intra_type >= 0) {
      block.type_bits = saturated(reader_.position() - start);
      if (intra_type == 25) return read_pcm();
      read_intra(intra_type);
    } else {
      const Prediction prediction = is_b ? read_b_parts(type) : read_p_parts(type);
      block.type_bits = saturated(reader_.position() - start);
      const bool has_small_parts =
          block.shape == kWhole ? read_motion<false>(prediction) : read_motion<true>(prediction);
      block.pattern = reader_.pattern();
      if (slice_.transform_8x8 && block.pattern % 16 != 0 && !has_small_parts)
        coding.transform_8x8 = reader_.transform_8x8();
    }
    if (block.pattern == 0 && block.kind != Macroblock::kIntraWhole) return;
    reader_.qp_delta();
    read_residual();
  }

  void read_pcm() {
    constexpr int kChromaSamples[] = {0, 128, 256, 512};
    reader_.pcm(
        (256 * slice_.luma_depth + kChromaSamples[slice_.chroma_format] * slice_.chroma_depth) / 8);
    around_.here->kind = Macroblock::kPcm;
    around_.here->pattern = 47;
    around_.coding().has_dc = 7;
    for (auto& counts : around_.coding().counts) counts.fill(16);
  }

  void read_intra(int type) {
    Macroblock& block = *around_.here;
    block.kind = type == 0 ? Macroblock::kIntraSmall : Macroblock::kIntraWhole;
    if (type == 0) {
      around_.coding().transform_8x8 = slice_.transform_8x8 && reader_.transform_8x8();
      reader_.intra_modes(around_.coding().transform_8x8 ? 4 : 16);
    }
    if (slice_.chroma_format % 3 != 0) reader_.chroma_mode();
    block.pattern = type == 0 ? reader_.pattern() : (type - 1) / 4 % 3 * 16 + (type > 12 ? 15 : 0);
  }

  Prediction read_p_parts(int type) {
    around_.here->kind = Macroblock::kInter;
    around_.here->shape = static_cast<Shape>(std::min(type, 3));
    Prediction prediction{.has_indices = type != 4};
    if (type >= 3) {
      for (Shape& shape : prediction.shapes) shape = static_cast<Shape>(reader_.p_quarter_type());
    }
    return prediction;
  }

  Prediction read_b_parts(int type) {
    Macroblock& block = *around_.here;
    block.kind = type == 0 ? Macroblock::kDirect : Macroblock::kInter;
    if (type < 4) return {.lists = {static_cast<std::uint8_t>(type)}};
    if (type < 22) {
      block.shape = type % 2 == 0 ? kTwoRows : kTwoColumns;
      return {.lists = {kHalfLists[type / 2 - 2][0], kHalfLists[type / 2 - 2][1]}};
    }
    block.shape = kQuarters;
    Prediction prediction;
    for (int quarter = 0; quarter < 4; ++quarter) {
      const auto [lists, shape] = kQuarterTypes[reader_.b_quarter_type()];
      prediction.lists[quarter] = lists;
      prediction.shapes[quarter] = lists == 0 && !slice_.direct_8x8_inference ? kQuarters : shape;
    }
    return prediction;
  }

  // 7.3.5.1 and 7.3.5.2. Returns whether any part counts as smaller than 8x8.
  template <bool kParted>
  bool read_motion(const Prediction& prediction) {
    Macroblock& block = *around_.here;
    if (block.kind == Macroblock::kDirect) {
      motion_.direct(15);
      return !slice_.direct_8x8_inference;
    }
    const Shape shape = kParted ? block.shape : kWhole;
    const int parts = count_parts(shape), lists = slice_.type == Slice::kB ? 2 : 1;
    const bool has_small_parts =
        shape == kQuarters && std::bit_cast<std::uint32_t>(prediction.shapes) != 0;
    if (has_small_parts) motion_.allow_small_parts(prediction.shapes);
    if (shape == kQuarters) {
      unsigned direct = 0;
      for (int i = 0; i < 4; ++i) direct |= (prediction.lists[i] == 0) << i;
      if (direct != 0) motion_.direct(direct);
    }

    for (int list = 0; list < lists; ++list) {
      const int count = slice_.list_sizes[list] << (slice_.mbaff && block.field);
      for (int i = 0; i < parts; ++i) {
        if (!(prediction.lists[i] >> list & 1)) continue;
        const Part part = part_of(shape, i, 4);
        motion_.set_index(
            list, part,
            count > 1 && prediction.has_indices ? reader_.reference_index(list, part, count) : 0);
      }
    }

    const std::int64_t start = reader_.position();
    int abs_mvd = 0;
    for (int list = 0; list < lists; ++list) {
      for (int i = 0; i < parts; ++i) {
        if (!(prediction.lists[i] >> list & 1)) continue;
        const Part whole = part_of(shape, i, 4);
        const Shape inner = kParted ? prediction.shapes[i] : kWhole;
        for (int j = 0; j < count_parts(inner); ++j) {
          const Part part = inner == kWhole ? whole : part_of(inner, j, 2, whole.x, whole.y);
          const auto [x, y] = reader_.vector_difference(list, part);
          motion_.add_difference(list, shape, part, x, y);
          abs_mvd += std::abs(x) + std::abs(y);
        }
      }
    }
    block.abs_mvd = saturated(abs_mvd);
    block.mvd_bits = saturated(reader_.position() - start);
    return has_small_parts;
  }

  // Copies the neighbours' counts around those of a plane of the given size in blocks.
  [[gnu::always_inline]] std::uint8_t* bordered_counts(int plane, int columns, int rows) {
    const Coding& own = around_.coding();
    std::uint8_t* counts = around_.coding().counts[plane].data();
    // What a neighbour's count of `count` is worth. In CABAC, 8x8 blocks heed only their like.
    const auto worth = [&](const Macroblock* block, int x, int y) -> std::uint8_t {
      if (block == &kOutside) return reader_.count_outside();
      const Coding& other = around_.coding(block);
      const bool ignored = !Reader::kSplits8x8 && columns == 4 && own.transform_8x8 &&
                           !other.transform_8x8 && block->kind != Macroblock::kPcm;
      return ignored ? 0 : other.counts[plane][Coding::cell(x, y)];
    };
    std::array<std::uint8_t, 4> above, left;
    for (int x = 0; x < columns; ++x) above[x] = worth(around_.above, x, rows - 1);
    for (int y = 0; y < rows; ++y) {
      const Row row = around_.left_of(y, rows);
      left[y] = worth(row.block, columns - 1, row.y);
    }
    for (int x = 0; x < columns; ++x) counts[Coding::cell(x, -1)] = above[x];
    for (int y = 0; y < rows; ++y) counts[Coding::cell(-1, y)] = left[y];
    return counts + Coding::cell(0, 0);
  }

  [[gnu::always_inline]] void read_block(BlockKind kind, int plane, std::uint8_t* count) {
    *count = reader_.block(kind, plane, count[-1], count[-Coding::kStride]);
  }

  // 7.3.5.3
  void read_residual() {
    const int format = slice_.chroma_format, chroma = around_.here->pattern / 16;
    for (int plane = 0; plane < (format == 3 ? 3 : 1); ++plane) read_luma(plane);
    if (format % 3 == 0 || chroma == 0) return;
    for (const int plane : {1, 2})
      reader_.dc_block(format == 1 ? kChromaDc : kTallChromaDc, plane, 0, 0);
    if (chroma == 1) return;
    for (const int plane : {1, 2}) {
      const int rows = format == 1 ? 2 : 4;
      std::uint8_t* counts = bordered_counts(plane, 2, rows);
      for (int i = 0; i < 2 * rows; ++i)
        read_block(kChromaAc, plane, counts + i / 2 * Coding::kStride + i % 2);
    }
  }

  void read_luma(int plane) {
    constexpr int kDown = Coding::kStride;
    constexpr int kCorners[] = {0, 1, kDown, kDown + 1};
    const bool whole = around_.here->kind == Macroblock::kIntraWhole;
    const bool large = !Reader::kSplits8x8 && around_.coding().transform_8x8;
    unsigned quarters = around_.here->pattern % 16;
    if (quarters == 0 && !whole) return;
    // Outside 4:4:4, 8x8 blocks do not depend on their neighbours.
    std::uint8_t* counts = large && slice_.chroma_format != 3
                               ? &around_.coding().counts[plane][Coding::cell(0, 0)]
                               : bordered_counts(plane, 4, 4);
    if (whole) reader_.dc_block(kLumaDc, plane, counts[-1], counts[-kDown]);
    for (; quarters != 0; quarters &= quarters - 1) {
      std::uint8_t* first = counts + 2 * kCorners[std::countr_zero(quarters)];
      if (large) {
        read_block(kLuma8x8, plane, first);
        first[1] = first[kDown] = first[kDown + 1] = first[0];
      } else {
        for (const int corner : kCorners)
          read_block(whole ? kLumaAc : kLuma4x4, plane, first + corner);
      }
    }
  }

  const Slice& slice_;
  Picture& picture_;
  Neighbours around_;
  Reader reader_;
  MotionPredictor motion_;
  std::int64_t position_;  // where the last macroblock ended
};

}  // namespace

void read_slice_data(const Slice& slice, Bytes data, std::size_t position, Picture& picture) {
  require(slice.type != Slice::kSi, "SI slices are not supported");
  const bool paired = slice.field || slice.mbaff;
  const int size = picture.columns * picture.rows, end = paired ? size / 2 : size;
  const int lists = slice.type == Slice::kI ? 0 : slice.type == Slice::kB ? 2 : 1;
  bool sound = 0 <= slice.first_macroblock && slice.first_macroblock < end &&
               position <= 8 * data.size() && !(paired && picture.rows % 2 != 0);
  for (int list = 0; list < 2; ++list) {
    sound &= slice.list_sizes[list] >= (list < lists) &&
             slice.list_sizes[list] <= (slice.mbaff ? 16 : 32);
  }
  require(sound, "a slice's header is damaged");

  const std::size_t needed = (slice.colour_plane + 1) * size;
  if (picture.macroblocks.size() < needed) picture.macroblocks.resize(needed);
  picture.mbaff = slice.mbaff;
  if (slice.cabac) {
    SliceReader<CabacReader>(slice, data, position, picture).read(end);
  } else {
    SliceReader<CavlcReader>(slice, data, position, picture).read(end);
  }
}

}  // namespace kinetrace::h264
