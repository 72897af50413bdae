#include "hevc/parser/parser.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "syntax/limits.hpp"

namespace kinetrace::hevc {
namespace {

constexpr const char* kSliceMissing = "a slice is missing";

// The order count with these low bits that is nearest to `anchor` (8.3.1).
int nearest_poc(int anchor, int lsb, int bits) {
  const int cycle = 1 << bits;
  const int ahead = (lsb - (anchor & (cycle - 1))) & (cycle - 1);
  const std::int64_t poc = std::int64_t{anchor} + (ahead > cycle / 2 ? ahead - cycle : ahead);
  require(std::in_range<int>(poc), "a frame's order count is out of range");
  return static_cast<int>(poc);
}

}  // namespace

std::vector<OutputPicture> Parser::push(Bytes data, int length_size, std::int64_t tag) {
  for_each_unit(data, length_size, lost_, [&](Bytes unit) {
    read_unit(unit, tag);
    if (buffer_.output_pixels() > kMaxPixelsAtOnce) {
      throw InputError("one HEVC packet holds frames of more than 2^31 pixels in all");
    }
  });
  return buffer_.take_output();
}

std::vector<OutputPicture> Parser::flush() {
  end_picture();
  buffer_.clear(true);
  anchor_poc_.reset();
  return buffer_.take_output();
}

void Parser::read_unit(Bytes unit, std::int64_t tag) {
  const NalHeader nal(unit);
  if (nal.layer > 0) return;
  if (nal.type == NalHeader::kEndOfSequence || nal.type == NalHeader::kEndOfStream) {
    end_picture();
    anchor_poc_.reset();
  } else if (nal.type == NalHeader::kSps) {
    unescape(unit, NalHeader::kSize, payload_);
    sets_.add_sps(payload_);
  } else if (nal.type == NalHeader::kPps) {
    unescape(unit, NalHeader::kSize, payload_);
    sets_.add_pps(payload_);
  } else if (nal.is_slice() && !(nal.is_rasl() && skips_leading_)) {
    unescape(unit, NalHeader::kSize, payload_);
    read_slice(nal, unit.size(), tag);
  }
}

void Parser::read_slice(const NalHeader& nal, std::size_t size, std::int64_t tag) {
  const Segment segment = read_segment(payload_, nal, sets_);
  if (!continues_picture(nal, segment)) {
    end_picture();
    require(!segment.dependent, kSliceMissing);
    begin_picture(nal, segment, tag);
  }
  Picture& picture = *open_->picture;
  picture.bits += 8 * static_cast<std::int64_t>(size);
  try {
    add_segment(segment);
  } catch (const Damage& damage) {
    picture.note_damage(damage.cause);
    slice_.reset();
  }
  if (open_->next_rank == picture.sps->ctus()) end_picture();
}

bool Parser::continues_picture(const NalHeader& nal, const Segment& segment) const {
  return open_ && !segment.first && nal.type == open_->nal_type &&
         segment.pps->sps == open_->pps->sps && segment.pps->tiles == open_->pps->tiles &&
         segment.rank > open_->last_rank &&
         (segment.dependent || segment.slice.poc_lsb == open_->poc_lsb);
}

void Parser::begin_picture(const NalHeader& nal, const Segment& segment, std::int64_t tag) {
  const SliceHeader& slice = segment.slice;
  if (nal.is_random_access()) {
    skips_leading_ = nal.type != NalHeader::kCra || !anchor_poc_;
    if (skips_leading_) {
      buffer_.clear(nal.type != NalHeader::kCra && !segment.drops_earlier_output);
      anchor_poc_.reset();
    }
  } else if (!anchor_poc_) {
    buffer_.clear(true);
  }

  auto picture = std::make_shared<Picture>();
  picture->sps = segment.pps->sps;
  picture->tag = tag;
  picture->qp = slice.qp;
  picture->poc =
      nearest_poc(anchor_poc_.value_or(slice.poc_lsb), slice.poc_lsb, picture->sps->poc_bits);
  if (nal.anchors_order() || !anchor_poc_) anchor_poc_ = picture->poc;
  const std::size_t cells = picture->cell_rows() * picture->cell_columns();
  picture->cells.reset(new std::uint32_t[cells]);
  picture->units.reserve(std::min(segment.data.size(), cells));  // a guess
  picture->parts.reserve(picture->units.capacity());
  buffer_.begin(*picture, slice);
  open_ = Open{std::move(picture), segment.pps, nal.type, slice.poc_lsb, slice.output};
}

void Parser::add_segment(const Segment& segment) {
  Picture& picture = *open_->picture;
  open_->last_rank = segment.rank;
  require(segment.rank >= open_->next_rank, "a frame's slices overlap");
  const bool follows = segment.rank == open_->next_rank;
  if (!follows) picture.note_damage(kSliceMissing);
  if (segment.dependent) {
    require(follows && slice_, kSliceMissing);
  } else {
    if (segment.slice.type == SliceType::b) picture.type = 'B';
    if (segment.slice.type == SliceType::p && picture.type == 'I') picture.type = 'P';
    slice_.emplace(picture, segment, buffer_.lists(segment.slice));
  }
  open_->next_rank = slice_->read(segment);
}

void Parser::end_picture() {
  if (!open_) return;
  slice_.reset();
  Picture& picture = *open_->picture;
  if (open_->next_rank < picture.sps->ctus()) picture.note_damage(kSliceMissing);
  if (picture.damage && !open_->output) lost_.note(picture.damage);
  buffer_.add(std::move(open_->picture), open_->output);
  open_.reset();
}

}  // namespace kinetrace::hevc
