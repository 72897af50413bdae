// The shadows that subjects cast on the ground.
#pragma once

#include "track/components.hpp"

namespace kinetrace::track {

// Removes a shadow from the bottom and the sides of a component, which may leave it empty. `lit` is
// the background in the light of `view`.
void trim_shadow(Component& component, const Grey& view, const Grey& lit);

}  // namespace kinetrace::track
