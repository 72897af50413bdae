#include "motion/change.hpp"

#include <pybind11/stl.h>

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {
namespace {

void block_changes(const py::array& before, const py::array& after,
                   const std::array<std::array<float, 3>, 2>& camera, const py::array& out) {
  const auto from = as_plane<const std::uint8_t>(before), to = as_plane<const std::uint8_t>(after);
  const auto changes = as_plane<float>(out);
  without_gil(
      1, [&](const Run&) { motion::block_changes(from, to, {camera[0], camera[1]}, changes); });
}

}  // namespace

void bind_change(py::module_& module) { module.def("block_changes", &block_changes); }

}  // namespace kinetrace::bindings
