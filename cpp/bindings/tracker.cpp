#include "bindings/arrays.hpp"

namespace kinetrace::bindings {

void bind_tracker(py::module_&) {}

}  // namespace kinetrace::bindings
