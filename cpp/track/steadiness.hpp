// Telling a fixed camera from one that moves, and finding cuts.
#pragma once

#include <limits>
#include <vector>

#include "track/filters.hpp"

namespace kinetrace::track {

struct Steadiness {
  bool fixed = true;
  bool cut = false;
};

// Finds the tiles of an earlier picture, the anchor, in each new one. A camera that sways comes
// back, so the mean of each tile's shifts stays small. Someone who fills much of the picture leaves
// some tiles in place.
class CameraWatcher {
 public:
  // `seconds` have passed since the last picture, which had the same size.
  Steadiness push(const Grey& picture, float seconds);

 private:
  struct Vector {
    float x = 0, y = 0;
  };
  // Counts of tiles.
  struct Votes {
    int all = 0, detailed = 0, still = 0, moved = 0, lost = 0;
  };

  void find_detail(const Grey& picture);
  float coarse_change(int top, int left) const;
  Votes vote(float seconds);
  void follow_shake(Vector shift, float seconds);
  void drop_anchor();

  Grey small_, detail_, anchor_;
  Image<std::uint16_t> fine_, around_, anchor_around_;
  std::vector<Vector> drifts_;  // Each tile's mean shift.
  // The whole picture's last shift, and how far that was from the one before.
  Vector shift_, step_;
  float shake_ = 0;      // How far it has lately gone back and forth between looks.
  bool jolted_ = false;  // Whether it has jumped since the anchor was taken.
  float anchor_age_ = 0;
  // The seconds since the camera was seen to move, and since the anchor was last lost.
  float since_moved_ = std::numeric_limits<float>::infinity(), since_lost_ = since_moved_;
  float since_knock_ = since_moved_;  // Since it began to move suddenly.
  float since_gone_ = 0;              // Since it last moved or was cut.
  float found_ = 1;                   // The share of the detail that was found in the last picture.
};

}  // namespace kinetrace::track
