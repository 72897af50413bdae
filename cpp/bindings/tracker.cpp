#include "track/tracker.hpp"

#include <pybind11/stl.h>

#include <optional>

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {
namespace {

// Frames as _core.pyi describes them.
py::list as_list(const std::vector<track::TrackedFrame>& frames) {
  py::list list;
  for (const auto& [sightings, fixed, cut, crowded] : frames) {
    std::vector<double> values;
    for (const auto& [id, box, motion, arrived] : sightings) {
      const track::Box moving = motion ? motion->box : track::Box();
      values.insert(values.end(), {double(id), box.left, box.top, box.width(), box.height(),
                                   moving.left, moving.top, moving.width(), moving.height(),
                                   motion ? motion->amount : 0, double(arrived)});
    }
    const py::array rows = as_array<double>(std::move(values), {std::ssize(sightings), 11});
    list.append(py::make_tuple(rows, fixed, cut, crowded));
  }
  return list;
}

std::vector<track::Detection> as_detections(const py::array& boxes) {
  const auto rows = as_plane<const double>(boxes);
  if (rows.width != 6) throw InputError("expected boxes of six values");
  std::vector<track::Detection> detections;
  for (int i = 0; i < rows.height; ++i) {
    const double* row = rows.row(i);
    if (!(row[5] >= track::kNoId && row[5] <= 0x1p53)) throw InputError("an id is out of range");
    detections.push_back({track::Box(row[0], row[1], row[0] + row[2], row[1] + row[3]),
                          float(row[4]), static_cast<std::int64_t>(row[5])});
  }
  return detections;
}

}  // namespace

void bind_tracker(py::module_& module) {
  using Tracker = Locked<track::Tracker>;
  module.attr("MOST_SUBJECTS") = track::kMostSubjects;
  py::class_<Tracker>(module, "Tracker")
      .def(py::init<double>())
      .def("wants",
           [](Tracker& self, double time) {
             return self.call([&](auto& tracker, const Run&) { return tracker.wants(time); });
           })
      .def("push",
           [](Tracker& self, const std::optional<py::array>& picture, double time,
              const std::optional<py::array>& boxes) {
             std::optional<Plane<const std::uint8_t>> pixels;
             if (picture) pixels = as_plane<const std::uint8_t>(*picture);
             std::optional<std::vector<track::Detection>> detections;
             if (boxes) detections = as_detections(*boxes);
             return as_list(self.call([&](auto& tracker, const Run&) {
               return tracker.push(pixels, time, detections);
             }));
           })
      .def("idle",
           [](Tracker& self) {
             return self.call([](auto& tracker, const Run&) { return tracker.idle(); });
           })
      .def("rest",
           [](Tracker& self, double time) {
             return as_list(
                 self.call([&](auto& tracker, const Run&) { return tracker.rest(time); }));
           })
      .def("flush", [](Tracker& self) {
        return as_list(self.call([](auto& tracker, const Run&) { return tracker.flush(); }));
      });
}

}  // namespace kinetrace::bindings
