// A clip's block motion on an even clock, with and without the camera's.
#pragma once

#include <cstdint>
#include <span>

#include "core/view.hpp"
#include "describe/camera.hpp"

namespace kinetrace::describe {

// Vectors are stored in these units.
constexpr float kUnitsPerPixel = 32;

struct Velocity {
  float x, y;
};

struct Scene {
  Video<const std::int16_t> vectors;  // Rows of (dx, dy) pairs.
  Video<const std::uint8_t> edges;    // As edge_histograms gives them.
  const Camera* cameras;              // One a frame.
  const float* rates;                 // For each frame, one over the steps that its vectors span.
  std::span<const std::int32_t> frame_of_step;

  int steps() const { return static_cast<int>(frame_of_step.size()); }
  int rows() const { return vectors.height; }
  int columns() const { return vectors.width / 2; }
  // Whether a step lies in the same frame as the one before it.
  bool repeats(int step) const {
    return step > 0 && frame_of_step[step] == frame_of_step[step - 1];
  }

  // One row of blocks at one step. Velocities are in pixels a step.
  struct Row {
    const std::int16_t* pairs;
    float scale;
    Velocity camera, camera_slope;  // At the first block, and its change from block to block.

    Velocity seen(int column) const {
      return {pairs[2 * column] * scale, pairs[2 * column + 1] * scale};
    }
    // Less the camera's motion.
    Velocity own(int column) const {
      const Velocity v = seen(column);
      return {v.x - (camera.x + camera_slope.x * column),
              v.y - (camera.y + camera_slope.y * column)};
    }
  };

  Row row(int step, int index) const {
    const int frame = frame_of_step[step];
    const Camera& c = cameras[frame];
    const float rate = rates[frame], x = (1 - columns()) / 2.0f, y = index - (rows() - 1) / 2.0f;
    return {vectors.frame(frame).row(index),
            rate / kUnitsPerPixel,
            {rate * (c.x[0] + c.x[1] * x + c.x[2] * y), rate * (c.y[0] + c.y[1] * x + c.y[2] * y)},
            {rate * c.x[1], rate * c.y[1]}};
  }
};

}  // namespace kinetrace::describe
