#include "describe/figure.hpp"

#include <cmath>

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {
namespace {

using namespace describe;

py::array_t<float> locate_figures(const py::array& masks) {
  const auto video = as_video<const std::uint8_t>(masks);
  py::array_t<float> result({video.frames, py::ssize_t{sizeof(Figure) / sizeof(float)}});
  auto* figures = reinterpret_cast<Figure*>(result.mutable_data());
  without_gil(1, [&](const Run& run) {
    parallel_for(run, video.frames, [&](auto t) { figures[t] = locate_figure(video.frame(t)); });
  });
  return result;
}

py::array_t<float> sample_squares(const py::array& masks, const py::array& squares, int cells) {
  const auto video = as_video<const std::uint8_t>(masks);
  const auto places = as_plane<const float>(squares);
  if (places.height != video.frames || places.width != 3 || cells < 1) {
    throw InputError("expected an (x, y, side) for each mask, and at least one cell");
  }
  py::array_t<float> result({video.frames, py::ssize_t{cells}, py::ssize_t{cells}});
  const auto out = as_video<float>(result);
  without_gil(1, [&](const Run& run) {
    parallel_for(run, video.frames, [&](auto t) {
      const float* square = places.row(static_cast<int>(t));
      if (!std::isfinite(square[0] + square[1] + square[2]) || square[2] <= 0) {
        throw InputError("a square must be finite and have a positive side");
      }
      sample_square(video.frame(t), square[0], square[1], square[2], out.frame(t));
    });
  });
  return result;
}

}  // namespace

void bind_figure(py::module_& module) {
  module.def("locate_figures", &locate_figures);
  module.def("sample_squares", &sample_squares);
}

}  // namespace kinetrace::bindings
