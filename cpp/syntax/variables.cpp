#include "syntax/variables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace kinetrace::syntax {
namespace {

constexpr std::array kSyntaxNames = {"cu_count",    "mvd_bits",   "other_bits", "split_bits",
                                     "intra_share", "skip_share", "depth0_cus", "depth1_cus",
                                     "depth2_cus",  "depth3_cus"};

std::array<double, kSyntaxNames.size()> syntax_measures(const CtuRecord& ctu) {
  std::array<double, kDepths> at;
  std::copy(ctu.units_at_depth.begin(), ctu.units_at_depth.end(), at.begin());
  const double units = std::accumulate(at.begin(), at.end(), 0.0);
  const double intra_share = ctu.intra_units / std::max(units, 1.0);
  const double skip_share = ctu.skip_units / std::max(units, 1.0);
  return {units,      ctu.mvd_bits, ctu.other_bits, ctu.split_bits, intra_share,
          skip_share, at[0],        at[1],          at[2],          at[3]};
}

constexpr std::array kErrorNames = {"row_sad", "column_sad", "sad_ratio", "distortion"};

std::array<double, kErrorNames.size()> error_measures(const CtuRecord& ctu) {
  const auto [row_sad, column_sad, sse] = ctu.errors;
  return {row_sad, column_sad, (row_sad + 1) / (column_sad + 1), sse};
}

constexpr std::array<const char*, kVectorBins> kBinNames = {
    "neg_over_64", "neg_33_64", "neg_17_32", "neg_9_16",  "neg_5_8",    "neg_3_4",
    "neg_2",       "neg_1",     "zero",      "pos_1",     "pos_2",      "pos_3_4",
    "pos_5_8",     "pos_9_16",  "pos_17_32", "pos_33_64", "pos_over_64"};

// Writes each measure's mean over the CTUs, then each one's standard deviation. Returns the end.
template <std::size_t N>
double* write_moments(std::span<const CtuRecord> ctus,
                      std::array<double, N> (*measures)(const CtuRecord&), double* out) {
  const auto count = static_cast<double>(ctus.size());
  std::array<double, N> mean{}, squares{};
  for (const CtuRecord& ctu : ctus) {
    const auto values = measures(ctu);
    for (std::size_t i = 0; i < N; ++i) mean[i] += values[i];
  }
  for (double& sum : mean) sum /= count;
  for (const CtuRecord& ctu : ctus) {
    const auto values = measures(ctu);
    for (std::size_t i = 0; i < N; ++i) squares[i] += (values[i] - mean[i]) * (values[i] - mean[i]);
  }
  for (const double value : mean) *out++ = value;
  for (const double value : squares) *out++ = std::sqrt(value / count);
  return out;
}

}  // namespace

Variables compute_variables(std::span<const CtuRecord> ctus) {
  int max_depth = 0;
  double abs_mvd_split = 0, abs_mvd_whole = 0, vectors = 0;
  std::array<VectorSums, 2> motion{};
  for (const CtuRecord& ctu : ctus) {
    for (int depth = max_depth + 1; depth < kDepths; ++depth) {
      if (ctu.units_at_depth[depth] > 0) max_depth = depth;
    }
    abs_mvd_split += static_cast<double>(ctu.abs_mvd_split);
    abs_mvd_whole += static_cast<double>(ctu.abs_mvd_whole);
    vectors += ctu.vectors;
    for (int axis = 0; axis < 2; ++axis) {
      motion[axis].sum += ctu.motion[axis].sum;
      motion[axis].sum_of_squares += ctu.motion[axis].sum_of_squares;
      for (int bin = 0; bin < kVectorBins; ++bin) {
        motion[axis].bins[bin] += ctu.motion[axis].bins[bin];
      }
    }
  }
  vectors = std::max(vectors, 1.0);  // a frame with no vectors gets zeros

  Variables variables;
  double* out = write_moments(ctus, syntax_measures, variables.data());
  *out++ = max_depth;
  *out++ = std::log2(1 + abs_mvd_split);
  *out++ = std::log2(1 + abs_mvd_whole);
  out = write_moments(ctus, error_measures, out);
  for (const VectorSums& axis : motion) {
    const double mean = axis.sum / vectors;
    *out++ = std::max(axis.sum_of_squares / vectors - mean * mean, 0.0);
  }
  for (const VectorSums& axis : motion) {
    for (const int count : axis.bins) *out++ = count / vectors;
  }
  return variables;
}

std::vector<std::string> variable_names() {
  std::vector<std::string> names;
  const auto add_moments = [&](const auto& measures) {
    for (const char* moment : {"_mean", "_std"}) {
      for (const char* measure : measures) names.push_back(std::string(measure) + moment);
    }
  };
  add_moments(kSyntaxNames);
  names.insert(names.end(), {"max_depth", "log_mvd_split", "log_mvd_whole"});
  add_moments(kErrorNames);
  names.insert(names.end(), {"mvx_variance", "mvy_variance"});
  for (const char* axis : {"mvx_", "mvy_"}) {
    for (const char* bin : kBinNames) names.push_back(std::string(axis) + bin);
  }
  return names;
}

}  // namespace kinetrace::syntax
