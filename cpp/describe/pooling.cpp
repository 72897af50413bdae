#include "describe/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/error.hpp"
#include "kernels/kernels.hpp"

namespace kinetrace::describe {
namespace {

constexpr int kBatch = 64;
// In log likelihood below the best component: about a thousandth of its probability.
constexpr float kNegligible = 7;

template <class T>
bool contiguous(Plane<T> matrix) {
  return matrix.height <= 1 || matrix.stride == matrix.width;
}

}  // namespace

void project(Plane<const float> left, Plane<const float> right, Plane<float> out) {
  if (left.width != right.height || right.width % kernels::kProductColumns != 0 ||
      out.height != left.height || out.width != right.width || !contiguous(left) ||
      !contiguous(right) || !contiguous(out)) {
    throw InputError("the matrices cannot be multiplied");
  }
  kernels::active().multiply(left.data, left.height, left.width, right.data, right.width, out.data);
}

void pool(Plane<const float> points, Plane<const float> mixture, Plane<float> out) {
  const int size = points.width, width = 2 * size + 1, components = mixture.width;
  if (components < 1 || out.height != components || out.width != width) {
    throw InputError("the output must have a row of terms for each component");
  }
  for (int k = 0; k < components; ++k) std::fill_n(out.row(k), width, 0.0f);
  std::vector<float> terms(kBatch * width), scores(kBatch * components), shares(components);
  std::vector<int> likely(components);
  for (int first = 0; first < points.height; first += kBatch) {
    const int count = std::min(kBatch, points.height - first);
    for (int i = 0; i < count; ++i) {
      const float* x = points.row(first + i);
      float* row = &terms[i * width];
      row[0] = 1;
      std::copy_n(x, size, row + 1);
      std::transform(x, x + size, row + 1 + size, [](float value) { return value * value; });
    }
    project({terms.data(), count, width, width}, mixture,
            {scores.data(), count, components, components});
    for (int i = 0; i < count; ++i) {
      const float *score = &scores[i * components], *row = &terms[i * width];
      float best[4] = {score[0], score[0], score[0], score[0]};
      for (int k = 0; k < components; k += 4) {
        for (int j = 0; j < 4; ++j) best[j] = std::max(best[j], score[k + j]);
      }
      const float top = std::max({best[0], best[1], best[2], best[3]});
      int found = 0;
      for (int k = 0; k < components; ++k) {
        likely[found] = k;
        found += score[k] - top > -kNegligible;
      }
      float total = 0;
      for (int j = 0; j < found; ++j) total += shares[j] = std::exp(score[likely[j]] - top);
      for (int j = 0; j < found; ++j) {
        float* __restrict sums = out.row(likely[j]);
        const float share = shares[j] / total;
        for (int d = 0; d < width; ++d) sums[d] += share * row[d];
      }
    }
  }
}

}  // namespace kinetrace::describe
