#include "hevc/parser/picture_buffer.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace kinetrace::hevc {
namespace {

constexpr std::int64_t kMaxDistance = 1 << 30;
constexpr std::int64_t kAllBits = -1;

}  // namespace

void PictureBuffer::clear(bool output) {
  while (output && waiting() > 0) output_first();
  entries_.clear();
}

Reference PictureBuffer::keep(const Picture& current, std::int64_t poc, std::int64_t mask,
                              Use use) {
  const Picture* intact = nullptr;
  for (Entry& entry : entries_) {
    const Picture& picture = *entry.picture;
    const bool eligible =
        entry.use == use || (entry.use == Use::short_term && use == Use::long_term);
    if (!eligible || (picture.poc & mask) != poc || picture.poc == current.poc) continue;
    entry.use = entry.next_use = use;
    poc = picture.poc;
    const bool same_size =
        picture.sps->width == current.sps->width && picture.sps->height == current.sps->height;
    if (same_size && !picture.damage) intact = &picture;
    break;
  }
  const auto distance =
      static_cast<int>(std::clamp(current.poc - poc, -kMaxDistance, kMaxDistance));
  return {intact, distance != 0 ? distance : 1, use == Use::long_term};
}

void PictureBuffer::begin(const Picture& picture, const SliceHeader& slice) {
  if (std::exchange(sps_, picture.sps) != picture.sps) steps_ = common_step_ = 0;
  const std::int64_t poc = picture.poc, cycle = 1 << sps_->poc_bits;
  if (!entries_.empty()) {
    common_step_ = std::gcd(common_step_, poc - entries_.back().picture->poc);
    ++steps_;
  }

  before_.clear();
  after_.clear();
  long_term_.clear();
  for (const LongTermEntry& entry : slice.long_term) {
    const std::int64_t msb = entry.has_msb ? poc - slice.poc_lsb - entry.msb_cycles * cycle : 0;
    const Reference reference =
        keep(picture, msb + entry.poc_lsb, entry.has_msb ? kAllBits : cycle - 1, Use::long_term);
    if (entry.used) long_term_.push_back(reference);
  }
  for (const auto& [delta, used] : slice.short_term.entries()) {
    const Reference reference = keep(picture, poc + delta, kAllBits, Use::short_term);
    if (used) (delta < 0 ? before_ : after_).push_back(reference);
  }
  for (Entry& entry : entries_) entry.use = std::exchange(entry.next_use, Use::none);
  drop_unneeded();
}

ReferenceLists PictureBuffer::lists(const SliceHeader& slice) const {
  ReferenceLists lists{};
  for (int list = 0; list < 2; ++list) {
    std::vector<Reference> order = list == 0 ? before_ : after_;
    for (const auto* rest : {list == 0 ? &after_ : &before_, &long_term_}) {
      order.insert(order.end(), rest->begin(), rest->end());
    }
    for (int i = 0; i < slice.list_sizes[list]; ++i) {
      const int entry = slice.list_entries[list][i];
      require(entry < std::ssize(order), "a frame's slices disagree");
      lists[list][i] = order[entry];
    }
  }
  return lists;
}

void PictureBuffer::add(std::shared_ptr<const Picture> picture, bool output) {
  entries_.push_back({std::move(picture), Use::short_term, output});
  while (waiting() > (std::ssize(entries_) > sps_->buffer_size ? 0 : sps_->max_reordered)) {
    output_first();
  }
}

std::vector<OutputPicture> PictureBuffer::take_output() {
  output_pixels_ = 0;
  return std::exchange(output_, {});
}

void PictureBuffer::drop_unneeded() {
  std::erase_if(entries_,
                [](const Entry& entry) { return entry.use == Use::none && !entry.waiting; });
}

void PictureBuffer::output_first() {
  Entry& first = *std::ranges::min_element(entries_, {}, [](const Entry& entry) {
    return std::pair(!entry.waiting, entry.picture->poc);
  });
  first.waiting = false;
  // A stream that is cut off sooner may lack the very pictures that lie between these.
  const std::int64_t step = steps_ > sps_->max_reordered ? common_step_ : 1;
  output_.push_back(
      {first.picture, static_cast<int>(std::clamp<std::int64_t>(step, 1, kMaxDistance))});
  output_pixels_ += first.picture->sps->width * first.picture->sps->height;
  drop_unneeded();
}

int PictureBuffer::waiting() const {
  return static_cast<int>(std::ranges::count_if(entries_, &Entry::waiting));
}

}  // namespace kinetrace::hevc
