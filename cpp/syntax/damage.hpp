// How a parser gives up on one NAL unit.
#pragma once

namespace kinetrace::syntax {

// The data breaks a rule of the standard. It never leaves the parser, which carries on.
struct Damage {
  const char* cause;  // a string literal
};

inline void require(bool condition, const char* cause) {
  if (!condition) [[unlikely]] {
    throw Damage{cause};
  }
}

}  // namespace kinetrace::syntax
