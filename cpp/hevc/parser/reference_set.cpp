#include "hevc/parser/reference_set.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace kinetrace::hevc {
namespace {

constexpr int kMaxDelta = 32767;

ShortTermSet read_predicted(BitReader& in, const ShortTermSet& source) {
  const int sign = in.flag() ? -1 : 1;
  const int shift = sign * (in.ue(kMaxDelta) + 1);
  ShortTermSet set;
  // The last candidate is the picture that `source` belongs to.
  for (int i = 0; i <= source.count; ++i) {
    const int delta = shift + (i < source.count ? source.slots[i].delta : 0);
    const bool used = in.flag();
    if ((used || in.flag()) && delta != 0) {
      in.check(set.count < kMaxReferences);
      set.slots[set.count++] = {delta, used};
    }
  }
  std::ranges::stable_sort(std::span(set.slots).first(set.count), {}, [](const auto& entry) {
    return std::pair(entry.delta > 0, std::abs(entry.delta));
  });
  return set;
}

}  // namespace

ShortTermSet read_short_term_set(BitReader& in, std::span<const ShortTermSet> earlier,
                                 bool in_slice) {
  if (!earlier.empty() && in.flag()) {
    const int last = static_cast<int>(earlier.size()) - 1;
    return read_predicted(in, earlier[last - (in_slice ? in.ue(last) : 0)]);
  }
  const int before = in.ue(kMaxReferences);
  const int after = in.ue(kMaxReferences - before);
  ShortTermSet set;
  for (const auto& [count, sign] : {std::pair(before, -1), std::pair(after, 1)}) {
    for (int i = 0, delta = 0; i < count; ++i) {
      delta += sign * (in.ue(kMaxDelta) + 1);
      set.slots[set.count++] = {delta, in.flag()};
    }
  }
  return set;
}

}  // namespace kinetrace::hevc
