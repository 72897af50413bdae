#include <stdexcept>

#include "core/parallel.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;

int main() {
  for (const int threads : {1, 2, 7}) {
    std::vector<int> visits(1000);
    parallel_for({threads}, 1000, [&](std::ptrdiff_t i) { ++visits[i]; });
    CHECK(visits == std::vector<int>(1000, 1));

    const auto failing = [](std::ptrdiff_t i) {
      if (i == 500) throw std::range_error("task");
    };
    CHECK(throws<std::range_error>([&] { parallel_for({threads}, 1000, failing); }));

    // Only the poll's exception can end this many tasks.
    const Run interrupted{threads, [] { throw std::range_error("poll"); }};
    CHECK(throws<std::range_error>(
        [&] { parallel_for(interrupted, std::ptrdiff_t{1} << 60, [](std::ptrdiff_t) {}); }));
  }
}
