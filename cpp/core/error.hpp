#pragma once

#include <stdexcept>

namespace kinetrace {

// The caller's input is at fault. Python sees it as kinetrace.InputError.
struct InputError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kinetrace
