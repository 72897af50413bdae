#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "bindings/arrays.hpp"
#include "core/blocks.hpp"
#include "describe/edges.hpp"
#include "describe/pooling.hpp"
#include "describe/tubes.hpp"

namespace kinetrace::bindings {
namespace {

using namespace describe;
using std::uint8_t;

template <class T>
std::span<const T> as_span(const py::array& array) {
  check_array<T>(array, 1);
  return {data_of<const T>(array), static_cast<std::size_t>(array.size())};
}

py::array_t<uint8_t> edges(const py::array& frames) {
  const auto video = as_video<const uint8_t>(frames);
  const py::ssize_t rows = count_blocks(video.height), columns = count_blocks(video.width);
  py::array_t<uint8_t> result({video.frames, rows, kEdgeBins * columns});
  const auto out = as_video<uint8_t>(result);
  without_gil(1, [&](const Run& run) {
    parallel_for(run, video.frames, [&](auto t) { edge_histograms(video.frame(t), out.frame(t)); });
  });
  return result;
}

py::array_t<float> cameras(const py::array& vectors) {
  const auto video = as_video<const float>(vectors);
  py::array_t<float> result({video.frames, py::ssize_t{2}, py::ssize_t{3}});
  auto* out = reinterpret_cast<Camera*>(result.mutable_data());
  without_gil(1, [&](const Run& run) {
    parallel_for(run, video.frames, [&](auto t) { out[t] = fit_camera(video.frame(t)); });
  });
  return result;
}

py::tuple tubes(const py::array& vectors, const py::array& edge_bins,
                const py::array& camera_values, const py::array& rates,
                const py::array& frame_of_step, int count,
                const std::vector<std::tuple<Source, int, int>>& cuts) {
  const auto fits = as_span<float>(camera_values), scales = as_span<float>(rates);
  const Scene scene{as_video<const std::int16_t>(vectors), as_video<const uint8_t>(edge_bins),
                    reinterpret_cast<const Camera*>(fits.data()), scales.data(),
                    as_span<std::int32_t>(frame_of_step)};
  const auto frames = scene.vectors.frames;
  const auto moderate = [](float value) { return std::abs(value) < 1e4f; };
  if (scene.edges.frames != frames || scene.edges.height != scene.rows() ||
      scene.edges.width != kEdgeBins * scene.columns() || std::ssize(fits) != 6 * frames ||
      std::ssize(scales) != frames || !std::ranges::all_of(fits, moderate) ||
      !std::ranges::all_of(scales, moderate) ||
      !std::ranges::all_of(scene.frame_of_step, [&](int t) { return t >= 0 && t < frames; })) {
    throw InputError("the arrays do not describe one clip");
  }
  const auto seeds = without_gil(1, [&](const Run&) { return pick_seeds(scene, count); });
  std::vector<Layout> layouts;
  std::vector<Plane<float>> planes;
  py::list descriptors;
  for (const auto& [source, side, parts] : cuts) {
    layouts.push_back({source, side, parts});
    const py::array_t<float> array({std::ssize(seeds), py::ssize_t{layouts.back().values()}});
    planes.push_back(as_plane<float>(array));
    descriptors.append(array);
  }
  without_gil(1, [&](const Run& run) { describe_tubes(run, scene, seeds, layouts, planes); });
  const py::array_t<std::int32_t> places({std::ssize(seeds), py::ssize_t{3}},
                                         reinterpret_cast<const std::int32_t*>(seeds.data()));
  return py::make_tuple(places, descriptors);
}

py::array_t<float> projected(const py::array& left, const py::array& right) {
  const auto a = as_plane<const float>(left), b = as_plane<const float>(right);
  py::array_t<float> result({a.height, b.width});
  const auto out = as_plane<float>(result);
  without_gil(1, [&](const Run&) { project(a, b, out); });
  return result;
}

py::array_t<float> pooled(const py::array& points, const py::array& mixture) {
  const auto a = as_plane<const float>(points), b = as_plane<const float>(mixture);
  py::array_t<float> result({b.width, b.height});
  const auto out = as_plane<float>(result);
  without_gil(1, [&](const Run&) { pool(a, b, out); });
  return result;
}

}  // namespace

void bind_describe(py::module_& module) {
  module.attr("UNITS_PER_PIXEL") = kUnitsPerPixel;
  py::enum_<Source>(module, "Source")
      .value("FLOW", Source::kFlow)
      .value("BOUNDARIES", Source::kBoundaries)
      .value("EDGES", Source::kEdges)
      .value("VECTORS", Source::kVectors);
  module.def("edge_histograms", &edges);
  module.def("fit_cameras", &cameras);
  module.def("describe_tubes", &tubes);
  module.def("project", &projected);
  module.def("pool", &pooled);
}

}  // namespace kinetrace::bindings
