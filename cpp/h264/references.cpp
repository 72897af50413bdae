#include "h264/references.hpp"

#include <bitset>
#include <utility>

namespace kinetrace::h264 {
namespace {

int marked(const Frame& frame, bool long_term) {
  return long_term ? frame.long_term : frame.short_term;
}

// CurrPicNum.
int picture_number(const SliceHeader& slice) {
  return slice.field ? 2 * slice.picture.frame_num + 1 : slice.picture.frame_num;
}

bool same(const Reference& a, const Reference& b) {
  return a.picture == b.picture && a.bottom == b.bottom && a.long_term == b.long_term;
}

// A field's list takes the frames' fields by turns, starting with its own parity (8.2.4.2.5).
void append(std::vector<Reference>& list, const std::vector<const Frame*>& frames, bool long_term,
            const Slice& slice) {
  std::array<std::size_t, 2> next{};
  const auto take = [&](bool bottom, int mask) {
    while (next[bottom] < frames.size()) {
      const Frame* frame = frames[next[bottom]++];
      if ((marked(*frame, long_term) & mask) != mask) continue;
      return list.push_back({frame, bottom, long_term});
    }
  };
  for (std::size_t turn = 0; turn < frames.size(); ++turn) {
    take(slice.bottom, slice.field ? 1 << slice.bottom : 3);
    if (slice.field) take(!slice.bottom, 2 >> slice.bottom);
  }
}

}  // namespace

void References::fill_gap(const Frame& current, const Sps& sps) {
  if (last_frame_num_ < 0 || current.frame_num == last_frame_num_) return;
  const int mask = (1 << sps.frame_num_bits) - 1;
  const int missing = (current.frame_num - last_frame_num_ - 1) & mask;
  for (int back = std::min(missing, sps.max_references); back > 0; --back) {
    auto frame = std::make_shared<Frame>();
    frame->id = --gap_ids_;
    frame->poc.fill(order_of(current) - 2 * back);
    frame->frame_num = last_frame_num_ = (current.frame_num - back) & mask;
    frame->short_term = 3;
    frames_.push_back(std::move(frame));
    slide(sps);
  }
}

std::vector<Reference> References::initial_list(const SliceHeader& slice, const Frame& current,
                                                int list) const {
  std::vector<const Frame*> short_term, long_term;
  for (auto frame = frames_.rbegin(); frame != frames_.rend(); ++frame) {
    if ((*frame)->short_term) short_term.push_back(frame->get());
    if ((*frame)->long_term) long_term.push_back(frame->get());
  }
  if (slice.type == Slice::kB) {
    const int now = slice.field ? current.poc[slice.bottom] : order_of(current);
    std::ranges::stable_sort(short_term, {}, [&](const Frame* frame) {
      const int count = frame == &current ? frame->poc[!slice.bottom] : order_of(*frame);
      return std::pair((count > now) != (list == 1), std::abs(count - now));
    });
  }
  std::ranges::sort(long_term, {}, &Frame::long_term_index);
  std::vector<Reference> entries;
  append(entries, short_term, false, slice);
  append(entries, long_term, true, slice);
  return entries;
}

// By picture number (8.2.4.1). Those of short-term pictures are compared without unwrapping them.
References::Fields References::find(const SliceHeader& slice, int number, bool long_term) const {
  const int own = slice.picture.fields;
  const int mask = slice.field && (number & 1) == 0 ? own ^ 3 : own;
  number >>= slice.field;
  if (!long_term) number &= (1 << slice.sps->frame_num_bits) - 1;
  for (auto it = frames_.rbegin(); it != frames_.rend(); ++it) {
    Frame& frame = **it;
    if ((marked(frame, long_term) & mask) != mask) continue;
    if ((long_term ? frame.long_term_index : frame.frame_num) == number) return {&frame, mask};
  }
  return {};
}

void References::fill_lists(SliceHeader& slice, const Frame& current) const {
  std::array<std::vector<Reference>, 2> lists;
  for (int list = 0; list < 2 && slice.list_sizes[list] > 0; ++list) {
    lists[list] = initial_list(slice, current, list);
  }
  if (lists[1].size() > 1 && std::ranges::equal(lists[0], lists[1], same)) {
    std::swap(lists[1][0], lists[1][1]);
  }
  for (int list = 0; list < 2; ++list) {
    auto& entries = lists[list];
    entries.resize(slice.list_sizes[list], {&missing_});
    int number = picture_number(slice), place = 0;
    for (const auto [kind, value] : slice.changes[list]) {
      const bool long_term = kind == ListChange::kLongTerm;
      if (!long_term) number += kind == ListChange::kAdd ? value + 1 : -value - 1;
      const auto [frame, mask] = find(slice, long_term ? value : number, long_term);
      const Reference entry{frame ? frame : &missing_, mask == 2, long_term};
      entries.insert(entries.begin() + place++, entry);
      const auto again = std::find_if(entries.begin() + place, entries.end() - 1,
                                      [&](const Reference& other) { return same(other, entry); });
      entries.erase(again);
    }
    std::ranges::copy(entries, slice.lists[list].begin());
  }
}

// An operation on a picture that is not held does nothing: the stream may have been joined late.
void References::apply(const Marking& marking, const SliceHeader& slice, Frame& current) {
  const auto make_long_term = [&](Frame& frame, int mask) {
    for (const auto& other : frames_) {
      if (other.get() != &frame && other->long_term_index == marking.long_term)
        other->long_term = 0;
    }
    frame.short_term &= ~mask;
    frame.long_term |= mask;
    frame.long_term_index = marking.long_term;
  };
  const bool long_term = marking.kind == Marking::kDropLong;
  const auto [named, mask] = find(
      slice, long_term ? marking.long_term : picture_number(slice) - marking.short_term, long_term);
  switch (marking.kind) {
    case Marking::kDropShort:
    case Marking::kDropLong:
      if (named) (long_term ? named->long_term : named->short_term) &= ~mask;
      break;
    case Marking::kShortToLong:
      if (named) make_long_term(*named, mask);
      break;
    case Marking::kCurrentToLong:
      make_long_term(current, slice.picture.fields);
      break;
    default:
      for (const auto& frame : frames_) {
        if (frame->long_term_index >= marking.long_term) frame->long_term = 0;
        if (marking.kind == Marking::kReset) frame->short_term = 0;
      }
  }
}

void References::mark(const SliceHeader& slice, const std::shared_ptr<Frame>& current) {
  for (const Marking& marking : slice.markings) apply(marking, slice, *current);
  current->short_term |= slice.picture.fields & ~current->long_term;
  if (frames_.empty() || frames_.back() != current) frames_.push_back(current);
  last_frame_num_ = current->frame_num;
  slide(*slice.sps);
}

// The sliding window (8.2.5.3). It also bounds a stream whose operations leave too many frames.
void References::slide(const Sps& sps) {
  std::erase_if(frames_, [](const auto& frame) { return !frame->short_term && !frame->long_term; });
  while (std::ssize(frames_) > sps.max_references) {
    frames_.erase(
        std::ranges::min_element(frames_.begin(), frames_.end() - 1, {},
                                 [](const auto& frame) { return frame->long_term != 0; }));
  }
}

bool References::spoil(const Frame& frame) const {
  std::bitset<128> unsound;
  for (std::size_t place = 0; place < std::min(frame.references.size(), unsound.size()); ++place) {
    const std::int64_t id = frame.references[place].id;
    const auto held = std::ranges::find(frames_, id, [](const auto& it) { return it->id; });
    // A frame that has just been dropped was judged with the first field.
    unsound[place] = id <= 0 || (id != frame.id && held != frames_.end() && !(*held)->sound);
  }
  return unsound.any() && std::ranges::any_of(frame.macroblocks, [&](const Macroblock& block) {
           if (block.kind == Macroblock::kMissing || block.is_intra()) return false;
           for (int i = 0; i < 8; ++i) {
             if (block.indices[i / 4][i % 4] >= 0 && unsound[block.references[i / 4][i % 4] / 2])
               return true;
           }
           return false;
         });
}

void References::trust_all() {
  for (const auto& frame : frames_) frame->sound = true;
}

}  // namespace kinetrace::h264
