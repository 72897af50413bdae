// What the readers of one slice's data share.
#pragma once

#include <array>
#include <memory>
#include <utility>

#include "hevc/parser/contexts.hpp"
#include "hevc/parser/frontier.hpp"
#include "hevc/parser/picture_buffer.hpp"

namespace kinetrace::hevc {

// The coding unit being read.
struct UnitState {
  int x, y, log2_size, depth;
  bool transquant_bypass, intra;
  bool whole;  // it is one part
  // Intra modes by quarter. A derived chroma mode is one that follows the luma mode.
  std::array<int, 4> luma_modes, chroma_modes;
  std::array<bool, 4> chroma_derived;
};

struct SliceState {
  SliceState(Picture& target, const Segment& first, const ReferenceLists& lists)
      : picture(target),
        pps(*first.pps),
        sps(*pps.sps),
        header(first.slice),
        references(lists),
        frontier(target) {}

  // The bits used since the last call.
  float lap() {
    const double now = cabac.position();
    return static_cast<float>(now - std::exchange(position, now));
  }

  Picture& picture;
  const Pps pps;
  const Sps& sps;
  const SliceHeader header;
  const ReferenceLists references;
  const Picture* collocated = nullptr;  // null without temporal prediction
  bool only_earlier_references = true;

  Frontier frontier;
  Cabac cabac;
  Contexts contexts;
  bool qp_delta_due = false, chroma_offset_due = false;
  UnitState unit{};
  Unit tally{};  // the bits of that unit so far
  double position = 0;
};

}  // namespace kinetrace::hevc
