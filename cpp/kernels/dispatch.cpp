#include "kernels/dispatch.hpp"

#include <atomic>

#include "core/error.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::kernels {

namespace scalar {
extern const Table table;
}
namespace vector16 {
extern const Table table;
}
namespace avx2 {
extern const Table table;
}
namespace avx512 {
extern const Table table;
}

namespace {

struct Target {
  const char* name;
  const Table* table;
};

#if defined(__SSE2__)
constexpr const char* kVector16Name = "sse2";
#elif defined(__ARM_NEON)
constexpr const char* kVector16Name = "neon";
#else
constexpr const char* kVector16Name = "vector16";
#endif

std::vector<Target> detect_targets() {
  std::vector<Target> found{{"scalar", &scalar::table}, {kVector16Name, &vector16::table}};
#ifdef KINETRACE_X86_TARGETS
  // A feature counts as supported only if the operating system saves its registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return found;
  found.push_back({"avx2", &avx2::table});
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    found.push_back({"avx512", &avx512::table});
  }
#endif
  return found;
}

const std::vector<Target> targets = detect_targets();
std::atomic<const Target*> selected{&targets.back()};

}  // namespace

const Table& active() { return *selected.load()->table; }

std::string active_target() { return selected.load()->name; }

std::vector<std::string> available_targets() {
  std::vector<std::string> names;
  for (const Target& target : targets) names.emplace_back(target.name);
  return names;
}

void select_target(const std::string& name) {
  std::string known;
  for (const Target& target : targets) {
    if (name == target.name) {
      selected = &target;
      return;
    }
    known += (known.empty() ? "" : ", ") + std::string(target.name);
  }
  throw InputError("CPU target '" + name + "' is not one that this machine runs: " + known);
}

}  // namespace kinetrace::kernels
