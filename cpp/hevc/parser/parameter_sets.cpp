#include "hevc/parser/parameter_sets.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "core/error.hpp"

namespace kinetrace::hevc {

void ParameterSets::add_sps(Bytes payload) {
  auto sps = std::make_shared<const Sps>(read_sps(payload));
  Slot<Sps>& slot = sps_[sps->id];
  if (std::ranges::equal(payload, slot.payload)) return;
  slot = {{payload.begin(), payload.end()}, std::move(sps)};
}

void ParameterSets::add_pps(Bytes payload) {
  pps_[read_pps_ids(payload).pps] = {{payload.begin(), payload.end()}, nullptr};
}

std::shared_ptr<const Pps> ParameterSets::activate(int pps_id) {
  Slot<Pps>& slot = pps_[pps_id];
  require(!slot.payload.empty(), "a picture parameter set is missing");
  const auto& sps = sps_[read_pps_ids(slot.payload).sps].set;
  require(sps != nullptr, "a sequence parameter set is missing");
  if (sps->unsupported) {
    throw InputError(std::string("HEVC with ") + sps->unsupported + " is not supported");
  }
  if (!slot.set || slot.set->sps != sps) {
    slot.set = std::make_shared<const Pps>(read_pps(slot.payload, sps));
  }
  return slot.set;
}

}  // namespace kinetrace::hevc
