#include "motion/stored.hpp"

#include <pybind11/stl.h>

#include <algorithm>

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {
namespace {

using namespace motion;

void resolve(const py::array& parts, const ReferenceDistances& distances,
             const std::vector<py::array>& adjacent, const py::array& field) {
  const auto out = as_plane<float>(field);
  check_array<float>(parts, 2);
  if (parts.shape(1) * sizeof(float) != sizeof(StoredPart) ||
      !(parts.flags() & py::array::c_style) ||
      std::ranges::count(distances[0], 0) + std::ranges::count(distances[1], 0) > 0) {
    throw InputError("the arrays do not describe one frame's vectors");
  }
  std::vector<Plane<const float>> others;
  for (const py::array& other : adjacent) {
    others.push_back(as_plane<const float>(other));
    if (others.back().height != out.height || others.back().width != out.width) {
      throw InputError("an adjacent field has another size");
    }
  }
  const std::span table(static_cast<const StoredPart*>(parts.data()),
                        static_cast<std::size_t>(parts.shape(0)));
  const py::gil_scoped_release released;
  stored_motion(table, distances, others, out);
}

}  // namespace

void bind_stored(py::module_& module) { module.def("stored_motion", &resolve); }

}  // namespace kinetrace::bindings
