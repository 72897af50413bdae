#include "track/assignment.hpp"

#include <algorithm>
#include <limits>

namespace kinetrace::track {

// The Hungarian method, by shortest augmenting paths. Each row has a spare column of its own.
std::vector<int> assign(Plane<const float> costs) {
  constexpr double kNever = std::numeric_limits<double>::infinity();
  const int rows = costs.height, columns = costs.width + rows, root = columns;
  const auto cost = [&](int row, int column) -> double {
    if (column >= costs.width) return column - costs.width == row ? 0 : kNever;
    return costs.row(row)[column] < 0 ? costs.row(row)[column] : kNever;
  };
  std::vector<double> row_price(rows), column_price(columns + 1);
  std::vector<int> row_of(columns + 1, -1), before(columns);
  for (int row = 0; row < rows; ++row) {
    std::vector<double> slack(columns, kNever);
    std::vector<char> reached(columns + 1);
    int column = root;
    for (row_of[root] = row; row_of[column] >= 0;) {
      reached[column] = true;
      const int from = row_of[column];
      int nearest = -1;
      for (int to = 0; to < columns; ++to) {
        if (reached[to]) continue;
        const double reduced = cost(from, to) - row_price[from] - column_price[to];
        if (reduced < slack[to]) slack[to] = reduced, before[to] = column;
        if (nearest < 0 || slack[to] < slack[nearest]) nearest = to;
      }
      const double step = slack[nearest];
      for (int to = 0; to <= columns; ++to) {
        if (reached[to]) {
          row_price[row_of[to]] += step, column_price[to] -= step;
        } else {
          slack[to] -= step;
        }
      }
      column = nearest;
    }
    for (; column != root; column = before[column]) row_of[column] = row_of[before[column]];
  }
  std::vector<int> column_of(rows, -1);
  for (int column = 0; column < costs.width; ++column) {
    if (row_of[column] >= 0) column_of[row_of[column]] = column;
  }
  return column_of;
}

}  // namespace kinetrace::track
