#include "track/residents.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "track/geometry.hpp"
#include "track/tune.hpp"

namespace kinetrace::track {
namespace {

constexpr int kCell = 8;
constexpr std::size_t kMostPatches = 256;
// In seconds: how long a resident's extent remembers, how long a place stays restless, and for how
// long a scene must have been seen before any of it counts as calm.
constexpr double kExtentSeconds = 3, kRestlessSeconds = 30, kCalmSeconds = 1.5;
// How far apart the changes in one body may be, as a share of the height of them all.
#define kReach T(kReach, 0.35)

bool is_near(const Box& a, const Box& b) {
  return intersection(widened(a, kReach * std::max(a.height(), b.height()) + 1), b) > 0;
}

// Whether a patch may be the shadow or a limb of someone in this box.
bool belongs_to(const Box& patch, const Box& subject) {
  return share_inside(patch, widened(subject, T(belong, 0.35) * subject.height())) > 0.5f;
}

void for_cells(const Box& box, auto cells, const auto& visit) {
  const auto place = [](float at, int size) -> int {
    return std::clamp<float>(at / kCell, 0, size - 1);
  };
  for (int y = place(box.top, cells.height); y <= place(box.bottom - 1, cells.height); ++y) {
    for (int x = place(box.left, cells.width); x <= place(box.right - 1, cells.width); ++x) {
      visit(cells.row(y)[x]);
    }
  }
}

}  // namespace

Residents::Residents(const Box& frame, double time)
    : frame_(frame), began_(time), stirred_(frame.height() / kCell + 1, frame.width() / kCell + 1) {
  std::ranges::fill(stirred_.values, -std::numeric_limits<double>::infinity());
}

float Residents::unrest(const Box& box, double time) const {
  int restless = 0, count = 0;
  for_cells(widened(box, box.height() / 2), stirred_.read(),
            [&](double stirred) { restless += time - stirred < kRestlessSeconds, ++count; });
  return float(restless) / std::max(count, 1);
}

void Residents::mark(const Motion& patch) {
  for_cells(patch.box, stirred_.write(), [&](double& stirred) { stirred = patch.time; });
}

void Residents::absorb(Resident& resident, const Motion& patch) {
  std::deque<Motion>& recent = resident.recent;
  if (recent.empty() || recent.back().time < patch.time) {
    recent.push_back(patch);
  } else {
    recent.back().box = united(recent.back().box, patch.box);
  }
  while (recent.front().time < patch.time - kExtentSeconds) recent.pop_front();
  resident.extent = patch.box;
  for (const Motion& motion : recent) resident.extent = united(resident.extent, motion.box);
  resident.trail.add(patch);
}

void Residents::add(std::vector<Motion> patches, std::span<const Box> subjects,
                    std::span<const Region> regions) {
  std::ranges::stable_sort(patches, std::greater(), &Motion::amount);
  if (patches.size() > kMostPatches) patches.resize(kMostPatches);
  for (const Motion& patch : patches) {
    const auto share = [&](const Resident& resident) {
      return share_inside(patch.box,
                          widened(resident.extent, T(home, 0.2) * resident.extent.height()));
    };
    const auto home = std::ranges::max_element(all, {}, share);
    const bool is_subjects =
        std::ranges::any_of(subjects, [&](const Box& box) { return belongs_to(patch.box, box); });
    const bool at_home =
        home != all.end() &&
        (is_subjects ? share_inside(patch.box, home->extent) > 0.9f
                     : share(*home) > 0 && patch.box.height() < 2 * home->extent.height());
    if (at_home) {
      absorb(*home, patch);
      home->trail.add(patch.time, home->extent);
    } else if (!is_subjects) {
      const auto holds = [&](const Region& region) {
        return intersection(region.box, patch.box) > 0;
      };
      loose_.push_back({patch, std::ranges::any_of(regions, holds)});
    }
  }
  // Two that have grown into each other were the limbs of one.
  for (std::size_t i = 0; i < all.size(); ++i) {
    for (std::size_t j = i + 1; j < all.size(); ++j) {
      const Box &older = all[i].extent, &younger = all[j].extent;
      if (intersection(older, younger) < T(merge, 0.3) * std::min(older.area(), younger.area()))
        continue;
      all[i].recent.back().box = all[i].extent = united(older, younger);
      all.erase(all.begin() + j--);
    }
  }
}

std::optional<Trail> Residents::explain(const Trail& trail) {
  const auto is_theirs = [&](const Motion& patch) {
    return belongs_to(patch.box, trail.between(patch.time)) ||
           belongs_to(patch.box, united(trail.between(patch.since), trail.between(patch.time)));
  };
  std::erase_if(loose_, is_theirs);
  const Box& first = trail.sightings().front().box;
  const auto was = std::ranges::find_if(all, [&](const Resident& resident) {
    const Motion& last = resident.recent.back();
    return intersection(first, resident.extent) >
               0.3f * std::min(first.area(), resident.extent.area()) &&
           intersection(last.box, trail.between(last.time)) > 0;
  });
  if (was == all.end()) return std::nullopt;
  Trail earlier = std::move(was->trail);
  all.erase(was);
  return earlier;
}

// Takes the oldest loose patch, and all that are linked to it.
std::vector<Residents::Patch> Residents::take_cluster(Box& extent) {
  std::vector<Patch> cluster;
  extent = loose_.front().box;
  for (bool grew = true; grew;) {
    grew = std::erase_if(loose_, [&](const Patch& patch) {
      if (!is_near(extent, patch.box)) return false;
      extent = united(extent, patch.box);
      cluster.push_back(patch);
      return true;
    });
  }
  std::ranges::stable_sort(cluster, {}, &Patch::time);
  return cluster;
}

bool Residents::could_be_person(std::span<const Patch> cluster, const Box& extent) const {
  float amount = 0, solid = 0;
  int looks = 0;
  double last = -1;
  for (const Patch& patch : cluster) {
    amount += patch.amount, solid += patch.solid * patch.amount;
    looks += patch.time != last, last = patch.time;
  }
  const float height = extent.height() / std::min(frame_.height(), frame_.width());
  const float unrest = this->unrest(extent, last);
  if (T(debug, 0) && looks >= 3 && height > 0.04)
    printf(
        "t %.1f box %.0f %.0f %.0f %.0f looks %d patches %.1f solid %.2f fill %.2f unrest %.2f\n",
        cluster[0].time, extent.left, extent.top, extent.width(), extent.height(), looks,
        cluster.size() / float(looks), solid / amount,
        amount * frame_.area() / extent.area() / looks, unrest);
  return looks >= 2 && last - cluster.front().since >= T(rlast, 0.5) &&
         height >= T(rheight, 0.045) && extent.width() <= T(rwide, 2.5) * extent.height() &&
         solid >= T(rsolid, 0.4) * amount && unrest <= T(runrest, 0.3);
}

bool Residents::judge(double until, std::size_t most) {
  bool room = true;
  std::vector<Patch> later;
  std::vector<Motion> restless;
  while (!loose_.empty() && loose_.front().time <= until) {
    Box extent;
    const std::vector<Patch> cluster = take_cluster(extent);
    const Patch& first = cluster.front();
    const auto host = std::ranges::find_if(
        all, [&](const Resident& resident) { return is_near(resident.extent, extent); });
    const bool is_person = could_be_person(cluster, extent);
    if (is_person && host != all.end() && extent.height() < 2 * host->extent.height()) {
      host->recent.back().box = host->extent = united(host->extent, extent);
    } else if (is_person && all.size() < most) {
      Resident& resident = all.emplace_back();
      for (const Patch& patch : cluster) absorb(resident, patch);
      resident.trail.start = first.since;
      resident.trail.add(cluster.back().time, extent);
      resident.trail.arrived = first.since - began_ >= kCalmSeconds &&
                               unrest(extent, first.time) <= T(calm, 0.05) &&
                               extent.height() >= T(calmheight, 0.1) * frame_.height();
    } else {
      room &= !is_person;
      for (const Patch& patch : cluster) {
        patch.time <= until ? restless.push_back(patch) : later.push_back(patch);
      }
    }
  }
  for (const Motion& patch : restless) mark(patch);
  loose_.insert(loose_.end(), later.begin(), later.end());
  std::ranges::stable_sort(loose_, {}, &Patch::time);
  return room;
}

}  // namespace kinetrace::track
