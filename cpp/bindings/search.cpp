#include "motion/search.hpp"

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {

void bind_search(py::module_& module) {
  using Search = Locked<motion::MotionSearch>;
  py::class_<Search>(module, "MotionSearch")
      .def(py::init<int, int>())
      .def("push", [](Search& self, const py::array& frames, const py::array& out, int threads) {
        const auto from = as_video<const std::uint8_t>(frames);
        const auto to = as_video<float>(out);
        self.call([&](auto& search, const Run& run) { search.push(run, from, to); }, threads);
      });
}

}  // namespace kinetrace::bindings
