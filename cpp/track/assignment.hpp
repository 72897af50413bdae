// The linear assignment problem.
#pragma once

#include <vector>

#include "core/view.hpp"

namespace kinetrace::track {

// For each row its column, or -1, so that no column is taken twice and the total cost is least.
// A row without a column costs 0, so only pairs of negative cost are made.
std::vector<int> assign(Plane<const float> costs);

}  // namespace kinetrace::track
