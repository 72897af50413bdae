// The sub-pixel step of the block search, and how much each block's pictures tell. It uses only
// operations that IEEE 754 defines exactly. For per-target sources only.
#pragma once

#include "kernels/block.hpp"

namespace kinetrace::kernels::KINETRACE_TARGET {

// A block's mean is taken out, so that a change of brightness is not read as motion.
constexpr float kCentring = 1.0f / (kBlock * kBlock);
// The light may have changed where a block's mean difference, in squares, is this many times its
// residual. Less is asked where the coarser level found a change too.
constexpr float kNewlyLit = 1;
constexpr float kStillLit = 0.1f;
// These two are multiplied by the level's noise.
constexpr float kDamping = 8;
constexpr float kLeastResidual = 64;
// The share of a block's residual that its gradients would show from noise alone.
constexpr float kNoiseShare = 0.18f;
// A block never moves quite as one piece, which caps what the sharpest of them can tell.
constexpr float kModelError = 0.04f;
// In squared standard deviations: a motion that is surely there, and a pixel's that would be seen.
constexpr float kSignificant = 12;
constexpr float kSharp = 20;

inline Floats floats(Ints v) { return __builtin_convertvector(v, Floats); }
inline Floats within_one(Floats a) { return most(Floats{} - 1, least(a, Floats{} + 1)); }

struct Pair {
  Floats x, y;
};

// Solves [a b; b c] v = (x, y).
inline Pair solve(Floats a, Floats b, Floats c, Floats x, Floats y) {
  const Floats inverse = 1 / (a * c - b * b);
  return {(c * x - b * y) * inverse, (a * y - b * x) * inverse};
}

// What the pictures say of each block's flow v: it should make [a b; b c] v equal (x, y).
struct Evidence {
  Floats a, b, c, x, y;
  Ints moving;  // The gradients clearly show motion.
  Ints sharp;   // They would show it in any direction.
  Ints lit;     // The light may have changed.
};

// `sums` are those at `offset`, and `lit` is where the coarser level found a change of light.
inline Evidence weigh(const BlockSums& sums, Pair offset, Ints lit, float noise) {
  const Ints* sum = sums.value;
  const auto centred = [&](Sum product, Sum a, Sum b) {
    return floats(sum[product]) - floats(sum[a] * sum[b]) * kCentring;
  };
  // The sums are of four times the gradient.
  const Floats xx = centred(kXX, kX, kX) / 16, yy = centred(kYY, kY, kY) / 16;
  const Floats xy = centred(kXY, kX, kY) / 16, tt = centred(kTT, kT, kT);
  const Floats xt = centred(kXT, kX, kT) / 4, yt = centred(kYT, kY, kT) / 4;
  const Floats mean = (xx + yy) / 2, half = (xx - yy) / 2, zero{};
  const Floats damping = kDamping * noise + mean / 64;
  const Pair step = solve(xx + damping, xy, yy + damping, -xt, -yt);
  const Floats dx = within_one(step.x), dy = within_one(step.y);
  const Floats residual = most(tt + dx * xt + dy * yt, zero) + kLeastResidual * noise;

  // This is the part of the mean difference that the step does not explain, times 64. A blank
  // block, which may be clipped or out of view, passes on what its parent found.
  const Floats light = floats(sum[kT]) + (dx * floats(sum[kX]) + dy * floats(sum[kY])) / 4;
  const Floats share = lit ? zero + kStillLit : zero + kNewlyLit;
  const Ints blank = (sum[kXX] | sum[kYY] | sum[kTT]) == 0;
  const Ints relit = (light * light * kCentring > share * residual) | (blank & lit);

  // Noise has gradients too. Their share comes off both eigenvalues.
  const Floats spread = root(half * half + xy * xy);
  const Floats scale = 64 / (residual + kModelError * mean);
  const Floats strong = most(mean + spread - kNoiseShare * residual, zero) * scale;
  const Floats weak = most(mean - spread - kNoiseShare * residual, zero) * scale;
  const Floats level = (strong + weak) / 2, skew = (strong - weak) / (2 * spread + 1);
  const Floats a = level + skew * half, b = skew * xy, c = level - skew * half;

  const Floats vx = offset.x + dx, vy = offset.y + dy;
  // Gradients speak for one pixel of motion at most.
  const Floats nx = within_one(vx), ny = within_one(vy);
  const Floats surety = (a * nx + b * ny) * nx + (b * nx + c * ny) * ny;
  return {a, b, c, a * vx + b * vy, b * vx + c * vy, surety > kSignificant, weak > kSharp, relit};
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
