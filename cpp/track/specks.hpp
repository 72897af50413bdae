// Rain, snow and glitter: thin bright things that are scattered over the picture.
#pragma once

#include "track/filters.hpp"

namespace kinetrace::track {

// `lit` is the background in the picture's light.
bool has_specks(const Grey& picture, const Grey& lit);

// Gives thin things that are brighter than the background the background's level.
void remove_specks(Grey& picture, const Grey& lit);

}  // namespace kinetrace::track
