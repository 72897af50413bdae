#include "bindings/arrays.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::bindings {
namespace {

using std::uint8_t;

// Applies a row kernel that reads `channels` bytes for each pixel it writes.
void convert(const py::array& source, const py::array& out, int channels,
             void (*kernel)(const uint8_t*, uint8_t*, std::ptrdiff_t)) {
  const auto from = as_plane<const uint8_t>(source);
  const auto to = as_plane<uint8_t>(out);
  if (from.height != to.height || from.width != std::int64_t{channels} * to.width) {
    throw InputError("the output's shape does not match the input's");
  }
  const py::gil_scoped_release released;
  for (int y = 0; y < to.height; ++y) kernel(from.row(y), to.row(y), to.width);
}

}  // namespace

void bind_grey(py::module_& module) {
  module.def("rgb_to_grey", [](const py::array& rgb, const py::array& out) {
    convert(rgb, out, 3, kernels::active().rgb_to_grey);
  });
  module.def("expand_range", [](const py::array& limited, const py::array& out) {
    convert(limited, out, 1, kernels::active().expand_range);
  });
}

}  // namespace kinetrace::bindings
