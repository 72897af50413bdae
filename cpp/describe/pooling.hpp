// Pooling descriptors under a mixture of Gaussians: the sums behind a Fisher vector, and behind a
// step of fitting the mixture. All matrices are contiguous.
#pragma once

#include "core/view.hpp"

namespace kinetrace::describe {

// out = left @ right. The width of `right` is a multiple of kernels::kProductColumns.
void project(Plane<const float> left, Plane<const float> right, Plane<float> out);

// A point x has the terms (1, x, x * x), and `terms @ mixture` is its log likelihood under each
// component. Row k of `out` gets the sum of the points' terms, each weighted by the probability
// that it comes from component k. Probabilities far below a point's greatest count as zero.
void pool(Plane<const float> points, Plane<const float> mixture, Plane<float> out);

}  // namespace kinetrace::describe
