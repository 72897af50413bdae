#include "h264/order.hpp"

#include <algorithm>
#include <cstdlib>

namespace kinetrace::h264 {
namespace {

constexpr const char* kOutOfRange = "a frame's order count is out of range";
constexpr std::int64_t kMaxCount = 1 << 29;  // so that differences fit an int, even after a reset
constexpr std::size_t kRemembered = 64;

// expectedPicOrderCnt (8.2.1.2).
std::int64_t expected_count(std::int64_t frame, bool is_reference, const Sps& sps) {
  const auto& sums = sps.cycle_offsets;
  const std::int64_t length = std::ssize(sums) - 1,
                     offset = is_reference ? 0 : sps.non_reference_offset;
  frame -= !is_reference;
  if (length == 0 || frame <= 0) return offset;
  const std::int64_t cycles = (frame - 1) / length;
  require(cycles == 0 || std::abs(sums.back()) <= kMaxCount / cycles, kOutOfRange);
  return cycles * sums.back() + sums[(frame - 1) % length + 1] + offset;
}

}  // namespace

std::array<int, 2> OrderCounter::next(const PictureHeader& picture, const Sps& sps) {
  if (picture.is_idr) restart(0);
  if (std::exchange(frame_num_, picture.frame_num) > frame_num_) offset_ += 1 << sps.frame_num_bits;
  const std::int64_t frame = offset_ + picture.frame_num;
  std::int64_t top = 2 * frame - !picture.is_reference;
  if (sps.poc_type == 0) {
    const int cycle = 1 << sps.poc_bits;
    const auto ahead = (picture.poc_lsb - previous_) & (cycle - 1);
    top = previous_ + (ahead > cycle / 2 ? ahead - cycle : ahead);
    if (picture.is_reference) previous_ = top;
  } else if (sps.poc_type == 1) {
    top = expected_count(frame, picture.is_reference, sps) + picture.poc_deltas[0];
  }
  std::int64_t bottom = top + sps.bottom_offset + picture.poc_deltas[1];
  if (picture.fields == 1) bottom = top;
  if (picture.fields == 2) top = bottom;
  require(std::max(std::abs(top), std::abs(bottom)) < kMaxCount, kOutOfRange);
  return {static_cast<int>(top), static_cast<int>(bottom)};
}

void OutputQueue::add(std::shared_ptr<const Frame> frame, int max_reordered) {
  // A count that falls behind what was shown means that the start of a sequence was lost.
  if (frame->restarts_order || (last_count_ && order_of(*frame) < *last_count_)) drain();
  waiting_.push_back(std::move(frame));
  while (std::ssize(waiting_) > max_reordered) show_first();
}

void OutputQueue::drain() {
  while (!waiting_.empty()) show_first();
  last_count_.reset();
}

void OutputQueue::show_first() {
  const auto first = std::ranges::min_element(waiting_, {}, [](auto& it) { return order_of(*it); });
  const auto frame = std::move(*first);
  waiting_.erase(first);
  const int count = order_of(*frame);
  if (last_count_ && count > *last_count_) step_ = count - *last_count_;
  last_count_ = count;
  shown_.push_front(frame->id);
  if (shown_.size() > kRemembered) shown_.pop_back();
  entered_ |= frame->is_entry;
  if (!entered_) return;

  // Counts need not advance evenly, so they serve only where the frames between cannot be counted.
  OutputPicture& output = output_.emplace_back(OutputPicture{frame, {}});
  for (const Identity& reference : frame->references) {
    const auto found = std::ranges::find(shown_, reference.id);
    const std::int64_t counts = std::int64_t{count} + frame->order_shift - order_of(reference);
    output.distances.push_back(found != shown_.end() ? static_cast<float>(found - shown_.begin())
                               : counts == 0         ? 1
                                                     : static_cast<float>(counts) / step_);
  }
}

}  // namespace kinetrace::h264
