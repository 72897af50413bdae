// The grid of square blocks on which motion is given.
#pragma once

namespace kinetrace {

constexpr int kBlock = 8;

// The last block may reach past the picture.
constexpr int count_blocks(int pixels) { return (pixels + kBlock - 1) / kBlock; }

}  // namespace kinetrace
