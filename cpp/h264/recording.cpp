#include "h264/recording.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "h264/motion.hpp"

namespace kinetrace::h264 {
namespace {

using Motion = std::array<float, 2>;

// Turns vectors into how far the content moved in one frame.
class Speedometer {
 public:
  Speedometer(const Picture& picture, std::span<const float> distances) {
    for (auto& scales : scales_) scales.fill({1, 0});
    for (std::size_t i = 0; i < 2 * picture.references.size(); ++i) {
      const float frames = i / 2 < distances.size() ? distances[i / 2] : 1;
      const auto rate = [](float time) { return time == 0 ? 1 : 1 / time; };
      scales_[0][i].rate = rate(frames);
      // A frame's later field is half a frame after the other, and its bottom field a line lower.
      const int other = i % 2, other_is_late = other != picture.references[i / 2].bottom_first;
      for (int own = 0; own < 2; ++own) {
        const int is_late = own != picture.bottom_first;
        scales_[1 + own][i] = {rate(frames + 0.5f * (is_late - other_is_late)), 4 * (other - own)};
      }
    }
  }

  // The mean over the references of a block in a macroblock of the given row.
  [[gnu::always_inline]] Motion at(const Picture& picture, const Macroblock& block, int row, int x,
                                   int y) const {
    const auto& scales = scales_[block.field ? 1 + row % 2 : 0];
    const int quarter = quarter_at(x, y);
    const float share = (block.indices[0][quarter] | block.indices[1][quarter]) < 0 ? 1 : 0.5f;
    Motion motion{};
    for (int list = 0; list < 2; ++list) {
      if (block.indices[list][quarter] < 0) continue;
      const Vector vector = vector_at(picture, block, list, x, y);
      const auto [rate, drop] = scales[block.references[list][quarter]];
      motion[0] -= vector.x * (share * rate);
      motion[1] -= (block.field ? 2 * vector.y + drop : vector.y) * (share * rate);
    }
    return motion;
  }

 private:
  struct Scale {
    float rate;  // 1 over the frames back to the reference
    int drop;    // how much lower the reference field lies, in quarter pixels
  };
  std::array<std::array<Scale, 256>, 3> scales_;  // for frames, top fields and bottom fields
};

bool is_inter(const Macroblock& block) {
  return block.kind != Macroblock::kMissing && !block.is_intra();
}

// Whether `other` moves as a whole, and as `block` does.
bool moves_alike(const Macroblock& block, const Macroblock& other) {
  return std::memcmp(&block, &other, offsetof(Macroblock, kind)) == 0 && other.shape == kWhole &&
         other.field == block.field && is_inter(other);
}

// Calls `visit` with each part of an inter macroblock.
template <class Visit>
void for_each_part(const Picture& picture, const Macroblock& block, Visit visit) {
  for (int i = 0; i < count_parts(block.shape); ++i) {
    const Part whole = part_of(block.shape, i, 4);
    const Shape inner =
        block.small_parts == 0 ? kWhole : picture.small_parts[block.small_parts - 1].shapes[i];
    for (int j = 0; j < count_parts(inner); ++j)
      visit(inner == kWhole ? whole : part_of(inner, j, 2, whole.x, whole.y));
  }
}

// A field macroblock spans the 32 lines of its pair. The top one stands for the upper 16, and the
// bottom one for the lower 16, unless only the other has vectors. Returns the row to show.
int shown_row(const Picture& picture, int row, int column) {
  const Macroblock& own = picture.macroblocks[row * picture.columns + column];
  if (is_inter(own) || (row ^ 1) >= picture.rows) return row;
  const Macroblock& other = picture.macroblocks[(row ^ 1) * picture.columns + column];
  return other.field && (is_inter(other) || own.kind == Macroblock::kMissing) ? row ^ 1 : row;
}

// Calls `visit` with the area and motion of each part that shows in a macroblock's place.
template <class Visit>
void for_each_motion(const Picture& picture, const Speedometer& speeds, int row, int shown,
                     int column, Visit visit) {
  const Macroblock& block = picture.macroblocks[shown * picture.columns + column];
  for_each_part(picture, block, [&](const Part& part) {
    int top = 4 * part.y, bottom = top + 4 * part.height;
    if (block.field) {
      top = std::max(2 * top - row % 2 * 16, 0);
      bottom = std::min(2 * bottom - row % 2 * 16, 16);
      if (top >= bottom) return;
    }
    visit(Rectangle{16 * column + 4 * part.x, 16 * row + top, 4 * part.width, bottom - top},
          speeds.at(picture, block, shown, part.x, part.y));
  });
}

}  // namespace

FrameRecord record_picture(const Picture& picture, std::span<const float> distances,
                           Orientation orientation) {
  const Placement placement(picture.window, orientation);
  FrameRecord record = placement.empty_record();
  if (picture.macroblocks.empty()) return record;
  const Speedometer speeds(picture, distances);
  for (int row = 0; row < picture.rows; ++row) {
    for (int column = 0; column < picture.columns; ++column) {
      const int shown = shown_row(picture, row, column);
      const Macroblock& own = picture.macroblocks[row * picture.columns + column];
      const Macroblock& block = picture.macroblocks[shown * picture.columns + column];
      if (block.kind == Macroblock::kMissing) continue;

      // Four units share the bits of a macroblock that was coded in quarters.
      const bool split = block.kind == Macroblock::kIntraSmall ||
                         (block.kind == Macroblock::kInter && block.shape == kQuarters);
      const double share = split ? 1.0 / 64 : 1.0 / 16;
      const double other_bits =
          std::max(static_cast<double>(own.bits) - own.type_bits - own.mvd_bits, 0.0);
      CodingUnit unit{0,
                      0,
                      split ? 3 : 4,
                      block.is_intra(),
                      block.kind == Macroblock::kSkip,
                      share * own.type_bits,
                      share * own.mvd_bits,
                      share * other_bits};
      for (int i = 0, size = 1 << unit.log2_size; i < (split ? 4 : 1); ++i) {
        const Rectangle square =
            placement.place(16 * column + i % 2 * 8, 16 * row + i / 2 * 8, size, size);
        unit.x = square.x;
        unit.y = square.y;
        record.add(unit);
      }
      if (unit.intra) continue;
      int abs_mvd = own.abs_mvd;
      for_each_motion(
          picture, speeds, row, shown, column, [&](const Rectangle& area, Motion motion) {
            const Rectangle part = placement.place(area.x, area.y, area.width, area.height);
            record.add(unit, {part.x, part.y, part.width, part.height, placement.turn(motion),
                              std::exchange(abs_mvd, 0)});
          });
    }
  }
  return record;
}

FrameRecord record_motion(const Picture& picture, std::span<const float> distances,
                          Orientation orientation) {
  const Placement placement(picture.window, orientation);
  // Where cropping shifts the grid, a block's mode decides whether it has motion.
  const Rectangle corner = placement.place(0, 0, kBlock, kBlock);
  if ((corner.x | corner.y) % kBlock != 0) return record_picture(picture, distances, orientation);
  FrameRecord record = placement.empty_record();
  if (picture.macroblocks.empty()) return record;
  const Speedometer speeds(picture, distances);
  const auto paint = [&](const Rectangle& area, Motion motion) {
    const Rectangle part = placement.place(area.x, area.y, area.width, area.height);
    record.set_motion(part.x, part.y, part.width, part.height, placement.turn(motion));
  };
  for (int row = 0; row < picture.rows; ++row) {
    const Macroblock* blocks = &picture.macroblocks[row * picture.columns];
    for (int column = 0, end; column < picture.columns; column = end) {
      const Macroblock& block = blocks[column];
      end = column + 1;
      if (is_inter(block) && block.shape == kWhole) {
        while (end < picture.columns && moves_alike(block, blocks[end])) ++end;
        paint({16 * column, 16 * row, 16 * (end - column), 16},
              speeds.at(picture, block, row, 0, 0));
      } else if (const int shown = shown_row(picture, row, column);
                 is_inter(blocks[(shown - row) * picture.columns + column])) {
        for_each_motion(picture, speeds, row, shown, column, paint);
      }
    }
  }
  return record;
}

}  // namespace kinetrace::h264
