#include "bindings/arrays.hpp"
#include "draw/arrows.hpp"

namespace kinetrace::bindings {

void bind_draw(py::module_& module) {
  module.def("paint_arrows", [](const py::array& rgb, const py::array& arrows,
                                const py::array& colors, double scale) {
    const auto image = as_plane<std::uint8_t>(rgb);
    const auto places = as_plane<const double>(arrows);
    const auto inks = as_plane<const std::uint8_t>(colors);
    const py::gil_scoped_release released;
    draw::paint_arrows(image, places, inks, scale);
  });
}

}  // namespace kinetrace::bindings
