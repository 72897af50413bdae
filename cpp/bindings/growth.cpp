#include "motion/growth.hpp"

#include <pybind11/stl.h>

#include <vector>

#include "bindings/arrays.hpp"
#include "motion/background.hpp"

namespace kinetrace::bindings {
namespace {

using std::uint8_t;

std::vector<Plane<const uint8_t>> as_samples(const std::vector<py::array>& frames) {
  std::vector<Plane<const uint8_t>> planes;
  for (const py::array& frame : frames) planes.push_back(as_plane<const uint8_t>(frame));
  return planes;
}

void median(const std::vector<py::array>& frames, const py::array& out, int threads) {
  const auto samples = as_samples(frames);
  const auto to = as_plane<uint8_t>(out);
  without_gil(threads, [&](const Run& run) { motion::median(run, samples, to); });
}

void tally(const std::vector<py::array>& frames, const py::array& floor, uint8_t spacing,
           const py::array& below, int threads) {
  const auto samples = as_samples(frames);
  const auto from = as_plane<const uint8_t>(floor);
  const auto to = as_video<std::uint32_t>(below);
  without_gil(threads, [&](const Run& run) { motion::tally(run, samples, from, spacing, to); });
}

kernels::MaskFormat format_of(bool packed) {
  return packed ? kernels::MaskFormat::bits : kernels::MaskFormat::bytes;
}

void foreground(const py::array& video, const py::array& background, float threshold, float alpha,
                const py::array& out, bool packed, int threads) {
  const auto from = as_video<const uint8_t>(video);
  const auto levels = as_plane<float>(background);
  const auto to = as_video<uint8_t>(out);
  without_gil(threads, [&](const Run& run) {
    motion::foreground(run, from, levels, {threshold, alpha, format_of(packed)}, to);
  });
}

void growth_patterns(const py::array& video, const py::array& background, const py::array& mask,
                     float threshold, float alpha, std::ptrdiff_t skip, std::ptrdiff_t step,
                     const py::array& out, bool packed, int threads) {
  const auto from = as_video<const uint8_t>(video);
  const auto levels = as_plane<float>(background);
  const auto last = as_plane<uint8_t>(mask);
  const auto to = as_video<uint8_t>(out);
  without_gil(threads, [&](const Run& run) {
    motion::growth_patterns(run, from, levels, last, {threshold, alpha, format_of(packed)}, skip,
                            step, to);
  });
}

void growth(const py::array& before, const py::array& after, const py::array& out, int threads) {
  const auto earlier = as_video<const uint8_t>(before);
  const auto later = as_video<const uint8_t>(after);
  const auto to = as_video<uint8_t>(out);
  without_gil(threads, [&](const Run& run) { motion::growth(run, earlier, later, to); });
}

}  // namespace

void bind_growth(py::module_& module) {
  module.attr("MAX_SAMPLES") = kernels::kMaxSamples;
  module.def("median", &median);
  module.def("tally", &tally);
  module.def("foreground", &foreground);
  module.def("growth_patterns", &growth_patterns);
  module.def("growth", &growth);
}

}  // namespace kinetrace::bindings
