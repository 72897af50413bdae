#include "hevc/parser/slice_reader.hpp"

#include <algorithm>

#include "hevc/parser/coding_tree.hpp"

namespace kinetrace::hevc {

SliceReader::SliceReader(Picture& picture, const Segment& first, const ReferenceLists& references)
    : s_(picture, first, references) {
  const SliceHeader& header = s_.header;
  s_.contexts = Contexts(header);
  for (int list = 0; list < 2; ++list) {
    for (const Reference& reference : std::span(references[list]).first(header.list_sizes[list])) {
      if (reference.distance < 0) s_.only_earlier_references = false;
      if (!reference.picture) picture.note_damage("a frame that it refers to is lost or damaged");
    }
  }
  if (header.temporal_prediction) {
    s_.collocated = references[header.collocated_list][header.collocated_index].picture;
  }
}

int SliceReader::read(const Segment& segment) {
  Picture& picture = s_.picture;
  const std::size_t units = picture.units.size(), parts = picture.parts.size();
  try {
    return read_ctus(segment);
  } catch (const Damage&) {
    // Damage shows only some way after it, so nothing of the segment can be trusted.
    picture.units.resize(units);
    picture.parts.resize(parts);
    throw;
  }
}

void SliceReader::begin_ctu(int x, int y, const Rectangle& tile) {
  if (x != tile.x) return;
  if (y == tile.y) {
    s_.frontier.clear();
    s_.contexts = Contexts(s_.header);
  } else if (s_.pps.wavefronts) {
    s_.contexts = row_above_ ? *row_above_ : Contexts(s_.header);
  }
  row_above_.reset();
}

int SliceReader::read_ctus(const Segment& segment) {
  const Sps& sps = s_.sps;
  Cabac& cabac = s_.cabac = Cabac(segment.data);
  s_.lap();
  int x = segment.x, y = segment.y, rank = segment.rank;
  Rectangle tile = s_.pps.tiles.tile_at(x, y);
  while (true) {
    begin_ctu(x, y, tile);
    read_coding_tree(s_, x << sps.log2_ctu, y << sps.log2_ctu);
    if (s_.pps.wavefronts && x == tile.x + 1) row_above_ = s_.contexts;
    ++rank;
    if (cabac.terminates()) break;
    s_.picture.units.back().other_bits += s_.lap();
    require(!cabac.overran(), Cabac::kCutShort);
    require(rank < sps.ctus(), Cabac::kDamaged);

    if (++x < tile.x + tile.width) continue;
    const bool tile_ends = ++y == tile.y + tile.height;
    if (tile_ends) {
      tile = x < sps.ctu_columns ? s_.pps.tiles.tile_at(x, tile.y) : s_.pps.tiles.tile_at(0, y);
      y = tile.y;
    }
    x = tile.x;
    if (tile_ends || s_.pps.wavefronts) {
      require(cabac.terminates(), Cabac::kDamaged);
      cabac.start(cabac.finish());
      s_.lap();
    }
  }
  // Only the zeros that pad a stream to its bit rate may follow.
  const Bytes rest = segment.data.subspan(cabac.finish());
  require(std::ranges::all_of(rest, [](std::uint8_t byte) { return byte == 0; }), Cabac::kDamaged);
  return rank;
}

}  // namespace kinetrace::hevc
