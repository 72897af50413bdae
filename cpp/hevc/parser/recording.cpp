#include "hevc/parser/recording.hpp"

namespace kinetrace::hevc {
namespace {

// How far the content moved in one frame: the mean over the part's references.
std::array<float, 2> motion_per_frame(const Part& part, int poc_step) {
  const float references = part.motion.uses(0) && part.motion.uses(1) ? 2 : 1;
  std::array<float, 2> motion{};
  for (int list = 0; list < 2; ++list) {
    if (!part.motion.uses(list)) continue;
    const float divisor = references * static_cast<float>(part.distance[list]);
    motion[0] -= part.motion.vector[list].x * static_cast<float>(poc_step) / divisor;
    motion[1] -= part.motion.vector[list].y * static_cast<float>(poc_step) / divisor;
  }
  return motion;
}

}  // namespace

FrameRecord record_picture(const OutputPicture& output, Orientation orientation) {
  const Picture& picture = *output.picture;
  const Placement placement(picture.sps->window, orientation);
  FrameRecord record = placement.empty_record();
  const Part* first = picture.parts.data() + 1;
  for (const Unit& coded : picture.units) {
    const int size = 1 << coded.log2_size;
    const Rectangle square = placement.place(first->x, first->y, size, size);
    const CodingUnit unit{square.x,    square.y,         coded.log2_size, !first->is_inter(),
                          first->skip, coded.split_bits, coded.mvd_bits,  coded.other_bits};
    record.add(unit);
    for (const Part& part : std::span(first, unit.intra ? 0 : coded.parts)) {
      const Rectangle block = placement.place(part.x, part.y, part.width, part.height);
      record.add(unit, {block.x, block.y, block.width, block.height,
                        placement.turn(motion_per_frame(part, output.poc_step)), part.abs_mvd});
    }
    first += coded.parts;
  }
  return record;
}

}  // namespace kinetrace::hevc
