#include "track/scene.hpp"

#include <algorithm>
#include <cmath>

#include "core/error.hpp"

namespace kinetrace::track {
namespace {

constexpr double kWorkingPixels = 400 * 300;
constexpr float kThreshold = 20;
constexpr double kLearningSeconds = 8;
constexpr float kLeastShare = 0.0004f;

}  // namespace

Scene::Scene(int height, int width) : height_(height), width_(width) {
  if (height < 1 || width < 1) throw InputError("a frame must have at least one pixel");
  const int scale = std::ceil(std::sqrt(double(height) * width / kWorkingPixels));
  foreground_.scale = scale;
  foreground_.picture = foreground_.mask = {(height - 1) / scale + 1, (width - 1) / scale + 1};
}

const Foreground& Scene::push(Plane<const std::uint8_t> frame, double time,
                              std::span<const Box> held) {
  if (frame.height != height_ || frame.width != width_) throw InputError("the frame size changed");
  auto& [scale, picture, mask, regions] = foreground_;
  const int rows = mask.height, columns = mask.width;
  const bool first = background_.values.empty();
  if (first) background_ = {rows, columns};
  const float rate = first ? 1 : std::clamp((time - time_) / kLearningSeconds, 0.0, 1.0);
  time_ = time;
  std::vector<std::uint8_t> open(mask.values.size());
  for (int y = 0, i = 0; y < rows; ++y) {
    for (int x = 0; x < columns; ++x, ++i) {
      picture.values[i] = frame.row(y * scale)[x * scale];
      const float change = picture.values[i] - background_.values[i];
      open[i] = !first && std::abs(change) > kThreshold;
      const Box pixel(x * scale, y * scale, (x + 1) * scale, (y + 1) * scale);
      const auto holds = [&](const Box& box) { return intersection(box, pixel) > 0; };
      if (!open[i] || std::ranges::none_of(held, holds)) background_.values[i] += rate * change;
    }
  }
  regions.clear();
  std::ranges::fill(mask.values, 0);
  for (int start = 0; start < rows * columns; ++start) {
    if (!open[start]) continue;
    std::vector<int> pixels{start};
    open[start] = 0;
    int left = columns, top = rows, right = 0, bottom = 0;
    for (std::size_t n = 0; n < pixels.size(); ++n) {
      const int y = pixels[n] / columns, x = pixels[n] % columns;
      left = std::min(left, x), right = std::max(right, x + 1);
      top = std::min(top, y), bottom = std::max(bottom, y + 1);
      for (int v = std::max(y - 2, 0); v < std::min(y + 3, rows); ++v) {
        for (int u = std::max(x - 1, 0); u < std::min(x + 2, columns); ++u) {
          if (open[v * columns + u]) open[v * columns + u] = 0, pixels.push_back(v * columns + u);
        }
      }
    }
    if (pixels.size() < kLeastShare * rows * columns) continue;
    for (const int i : pixels) mask.values[i] = 1;
    regions.push_back({Box(left * scale, top * scale, std::min(right * scale, width_),
                           std::min(bottom * scale, height_)),
                       float(pixels.size()) * scale * scale});
  }
  return foreground_;
}

}  // namespace kinetrace::track
