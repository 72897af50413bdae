#include "motion/search.hpp"

#include <mutex>

#include "bindings/arrays.hpp"

namespace kinetrace::bindings {
namespace {

class Search {
 public:
  Search(int height, int width) : search_(height, width) {}

  void push(const py::array& frames, const py::array& out, int threads) {
    const auto from = as_video<const std::uint8_t>(frames);
    const auto to = as_video<float>(out);
    without_gil(threads, [&](const Run& run) {
      const std::lock_guard lock(mutex_);
      search_.push(run, from, to);
    });
  }

 private:
  std::mutex mutex_;
  motion::MotionSearch search_;
};

}  // namespace

void bind_search(py::module_& module) {
  py::class_<Search>(module, "MotionSearch").def(py::init<int, int>()).def("push", &Search::push);
}

}  // namespace kinetrace::bindings
