#include <string>

#include "core/error.hpp"
#include "kernels/kernels.hpp"
#include "tests/check.hpp"

using namespace kinetrace;
using namespace kinetrace::tests;

int main() {
  // The other tests cover whatever is listed, so they would pass with the scalar target alone.
#if defined(__aarch64__)
  const std::string fastest = "neon";
#elif defined(__x86_64__)
  const std::string fastest = __builtin_cpu_supports("avx512bw") ? "avx512"
                              : __builtin_cpu_supports("avx2")   ? "avx2"
                                                                 : "sse2";
#else
  const std::string fastest = kernels::available_targets().back();
#endif
  CHECK(kernels::active_target() == fastest);

  const auto vectorised = kernels::active().foreground;
  kernels::select_target("scalar");
  CHECK(kernels::active().foreground != vectorised);

  CHECK(throws<InputError>([] { kernels::select_target("mmx"); }));
  CHECK(kernels::active_target() == "scalar");
}
