#include "hevc/parser/parser.hpp"

#include <pybind11/stl.h>

#include <string_view>
#include <tuple>

#include "bindings/arrays.hpp"
#include "bindings/record.hpp"
#include "hevc/parser/recording.hpp"

namespace kinetrace::bindings {
namespace {

struct OrientedParser {
  hevc::Parser parser;
  hevc::Orientation orientation;
};

py::dict describe_picture(const hevc::OutputPicture& output, hevc::Orientation orientation) {
  const auto record =
      without_gil(1, [&](const Run&) { return record_picture(output, orientation); });
  const hevc::Picture& picture = *output.picture;
  py::dict fields;
  fields["type"] = picture.type;
  fields["qp"] = picture.qp;
  fields["bits"] = picture.bits;
  describe_record(record, fields);
  fields["tag"] = picture.tag;
  fields["poc"] = picture.poc;
  fields["height"] = record.height();
  fields["width"] = record.width();
  fields["damage"] = picture.damage;
  return fields;
}

py::list describe_pictures(const std::vector<hevc::OutputPicture>& outputs,
                           hevc::Orientation orientation) {
  py::list frames;
  for (const auto& output : outputs) frames.append(describe_picture(output, orientation));
  return frames;
}

py::list push(OrientedParser& self, const py::bytes& data, int length_size, std::int64_t tag) {
  const std::string_view text = data;
  const hevc::Bytes bytes(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  return describe_pictures(
      without_gil(1, [&](const Run&) { return self.parser.push(bytes, length_size, tag); }),
      self.orientation);
}

}  // namespace

void bind_parser(py::module_& module) {
  py::class_<OrientedParser>(module, "HevcParser")
      .def(py::init([](std::tuple<bool, bool, bool> orientation) {
             const auto [transpose, flip_x, flip_y] = orientation;
             auto self = std::make_unique<OrientedParser>();
             self->orientation = {transpose, flip_x, flip_y};
             return self;
           }),
           py::arg("orientation") = std::tuple(false, false, false))
      .def("push", &push, py::arg("data"), py::arg("length_size"), py::arg("tag"))
      .def("flush",
           [](OrientedParser& self) {
             return describe_pictures(self.parser.flush(), self.orientation);
           })
      .def_property_readonly("lost", [](const OrientedParser& self) { return self.parser.lost(); });
}

}  // namespace kinetrace::bindings
