// The light on a scene, as a gain that changes smoothly over the picture.
#pragma once

#include "track/filters.hpp"

namespace kinetrace::track {

// Sets `lit` to the background as it looks in the picture's light. That light is measured where
// `covered` is 0 and the picture shows the background's pattern, and interpolated elsewhere.
void relight(const Grey& background, const Grey& picture, const Grey& covered, Grey& lit);

}  // namespace kinetrace::track
