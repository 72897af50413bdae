// The parameter sets that a stream has sent so far.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "hevc/parser/pps.hpp"

namespace kinetrace::hevc {

class ParameterSets {
 public:
  // An SPS that is sent again unchanged stays the same object.
  void add_sps(Bytes payload);
  void add_pps(Bytes payload);

  // Throws Damage if a set is missing or damaged, and InputError if it is not supported.
  std::shared_ptr<const Pps> activate(int pps_id);

 private:
  template <class Set>
  struct Slot {
    std::vector<std::uint8_t> payload;
    std::shared_ptr<const Set> set;
  };

  std::array<Slot<Sps>, kSpsIds> sps_;
  // A PPS is read when it is used, because its limits depend on an SPS that may come after it.
  std::array<Slot<Pps>, kPpsIds> pps_;
};

}  // namespace kinetrace::hevc
