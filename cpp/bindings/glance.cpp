#include "core/glance.hpp"

#include <string_view>

#include "bindings/arrays.hpp"
#include "h264/parser.hpp"
#include "hevc/parser/parser.hpp"

namespace kinetrace::bindings {
namespace {

// As _core.pyi describes it.
template <class Parser>
py::object glance_at(Locked<Parser>& self, const py::bytes& data, int length_size) {
  const std::string_view text = data;
  const std::span bytes(reinterpret_cast<const std::uint8_t*>(text.data()), text.size());
  const Glance glance =
      self.call([&](Parser& parser, const Run&) { return parser.glance(bytes, length_size); });
  if (glance.damage) throw InputError(glance.damage);
  if (glance.cells.empty() || glance.type == 'I') return py::none();
  const std::size_t count = glance.cells.size();
  std::vector<float> planes(3 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const Glance::Cell& cell = glance.cells[i];
    planes[i] = cell.x, planes[count + i] = cell.y;
    planes[2 * count + i] = cell.bits;
  }
  return as_array<float>(std::move(planes), {3, glance.rows, glance.columns});
}

template <class Parser>
void bind_glancer(py::module_& module, const char* name) {
  py::class_<Locked<Parser>>(module, name).def(py::init<>()).def("glance", &glance_at<Parser>);
}

}  // namespace

void bind_glance(py::module_& module) {
  bind_glancer<h264::Parser>(module, "H264Glancer");
  bind_glancer<hevc::Parser>(module, "HevcGlancer");
}

}  // namespace kinetrace::bindings
