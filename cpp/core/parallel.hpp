// Threads live for one call only, so a process may fork between calls.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace kinetrace {

// How a long call is to run.
struct Run {
  int threads = 1;
  // Called often, on the calling thread only. It throws to abandon the call, as on Ctrl-C.
  std::function<void()> poll = [] {};
};

// Calls task(i) for each i in [0, count). Tasks start in order. The first exception stops further
// tasks from starting and is rethrown once the running ones have ended.
template <class Task>
void parallel_for(const Run& run, std::ptrdiff_t count, const Task& task) {
  std::atomic<std::ptrdiff_t> next{0};
  std::exception_ptr failure;
  std::mutex failure_mutex;
  const auto guarded = [&](const auto& body) {
    try {
      body();
    } catch (...) {
      next = count;
      const std::lock_guard lock(failure_mutex);
      if (!failure) failure = std::current_exception();
    }
  };
  const auto helper = [&] {
    guarded([&] {
      for (std::ptrdiff_t i; (i = next++) < count;) task(i);
    });
  };
  std::vector<std::thread> helpers;
  guarded([&] {
    for (auto n = std::min<std::ptrdiff_t>(run.threads, count); n > 1; --n) {
      helpers.emplace_back(helper);
    }
    for (std::ptrdiff_t i; (i = next++) < count;) {
      task(i);
      run.poll();
    }
  });
  for (auto& thread : helpers) thread.join();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace kinetrace
