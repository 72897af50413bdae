// The sub-pixel half of the block search: a gradient step for each block, then smoothing in which
// each block counts for as much as its pictures tell. The loops are plain, for the compiler to
// vectorise, and use only operations that IEEE 754 defines exactly.
#include "kernels/search.hpp"
#include "kernels/target.hpp"

// No pass of the loop that follows reads what another writes.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"  // It may still leave a loop as it is.
#define KINETRACE_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define KINETRACE_INDEPENDENT _Pragma("GCC ivdep")
#endif

namespace kinetrace::kernels::KINETRACE_TARGET {
namespace {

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
// The camera moves if this share of the blocks do, and twice as many as clearly do not.
constexpr float kCameraShare = 0.3f;
// Neighbours whose flows are `gap` pixels apart pull with the weight strength / (kSoftness + gap).
constexpr float kSoftness = 0.4f;
constexpr float kInertia = 0.125f;

float most(float a, float b) { return a > b ? a : b; }
float within_one(float a) { return most(-1, a < 1 ? a : 1); }

struct Pair {
  float x, y;
};

// Solves [a b; b c] v = (x, y).
Pair solve(float a, float b, float c, float x, float y) {
  const float inverse = 1 / (a * c - b * b);
  return {(c * x - b * y) * inverse, (a * y - b * x) * inverse};
}

// What the pictures say of each block's flow v: it should make [a b; b c] v equal (x, y).
struct Evidence {
  float *a, *b, *c, *x, *y;
  float* moving;  // 1 where the block clearly moves
  float* still;   // 1 where it clearly does not
  float* lit;     // 1 where the light may have changed
};

void weigh(const Matches in, const Evidence out, const Flow start, int cells, float noise) {
  KINETRACE_INDEPENDENT
  for (int i = 0; i < cells; ++i) {
    const auto centred = [&](Sum product, Sum a, Sum b) {
      return float(in.sums[product][i]) - float(in.sums[a][i] * in.sums[b][i]) * kCentring;
    };
    // The sums are of four times the gradient.
    const float xx = centred(kXX, kX, kX) / 16, yy = centred(kYY, kY, kY) / 16;
    const float xy = centred(kXY, kX, kY) / 16, tt = centred(kTT, kT, kT);
    const float xt = centred(kXT, kX, kT) / 4, yt = centred(kYT, kY, kT) / 4;
    const float mean = (xx + yy) / 2, half = (xx - yy) / 2;
    const float damping = kDamping * noise + mean / 64;
    const Pair step = solve(xx + damping, xy, yy + damping, -xt, -yt);
    const float dx = within_one(step.x), dy = within_one(step.y);
    const float residual = most(tt + dx * xt + dy * yt, 0) + kLeastResidual * noise;

    // This is the part of the mean difference that the step does not explain, times 64. A blank
    // block, which may be clipped or out of view, passes on what its parent found.
    const float light =
        float(in.sums[kT][i]) + (dx * float(in.sums[kX][i]) + dy * float(in.sums[kY][i])) / 4;
    const float share = in.lit[i] != 0 ? kStillLit : kNewlyLit;
    const bool blank = (in.sums[kXX][i] | in.sums[kYY][i] | in.sums[kTT][i]) == 0;
    out.lit[i] = light * light * kCentring > share * residual ? 1 : blank ? in.lit[i] : 0;

    // Noise has gradients too. Their share comes off both eigenvalues.
    const float spread = __builtin_sqrtf(half * half + xy * xy);
    const float scale = 64 / (residual + kModelError * mean);
    const float strong = most(mean + spread - kNoiseShare * residual, 0) * scale;
    const float weak = most(mean - spread - kNoiseShare * residual, 0) * scale;
    const float level = (strong + weak) / 2, skew = (strong - weak) / (2 * spread + 1);
    const float a = level + skew * half, b = skew * xy, c = level - skew * half;

    const float vx = in.offset.x[i] + dx, vy = in.offset.y[i] + dy;
    const float x = a * vx + b * vy, y = b * vx + c * vy;
    // Gradients speak for one pixel of motion at most.
    const float nx = within_one(vx), ny = within_one(vy);
    const float surety = (a * nx + b * ny) * nx + (b * nx + c * ny) * ny;
    const float moving = surety > kSignificant ? 1 : in.gain[i];
    out.a[i] = a, out.b[i] = b, out.c[i] = c, out.x[i] = x, out.y[i] = y;
    out.moving[i] = moving;
    out.still[i] = weak > kSharp ? 1 - moving : 0;
    const Pair first = solve(a + 1, b, c + 1, x + in.expected.x[i], y + in.expected.y[i]);
    start.x[i] = first.x, start.y[i] = first.y;
  }
}

int count(const float* flags, const float* used, int cells) {
  int total = 0;
  for (int i = 0; i < cells; ++i) total += int(flags[i] * used[i]);
  return total;
}

// The pull between each cell and the one `step` on, which weakens as their flows part.
void link(const Flow& flow, const float* used, float strength, int step, float* pull, int cells) {
  KINETRACE_INDEPENDENT
  for (int i = -step; i < cells; ++i) {
    const float gap = __builtin_fabsf(flow.x[i] - flow.x[i + step]) +
                      __builtin_fabsf(flow.y[i] - flow.y[i + step]);
    pull[i] = strength * used[i] * used[i + step] / (kSoftness + gap);
  }
}

void relax(const Evidence& e, const Flow& from, const float* across, const float* down,
           const float* free, int pitch, const Flow& to, int cells) {
  KINETRACE_INDEPENDENT
  for (int i = 0; i < cells; ++i) {
    const float left = across[i - 1], right = across[i], above = down[i - pitch], below = down[i];
    const auto pulled = [&](const float* v) {
      return left * v[i - 1] + right * v[i + 1] + above * v[i - pitch] + below * v[i + pitch] +
             kInertia * v[i];
    };
    const float total = left + right + above + below + kInertia;
    const Pair v = solve(e.a[i] + total, e.b[i], e.c[i] + total, e.x[i] + pulled(from.x),
                         e.y[i] + pulled(from.y));
    to.x[i] = v.x * free[i], to.y[i] = v.y * free[i];
  }
}

bool camera_moves(const Evidence& evidence, const Grid& grid, const float* used) {
  const int cells = grid.rows * grid.pitch, moving = count(evidence.moving, used, cells);
  return float(moving) > kCameraShare * float(grid.rows * grid.columns) &&
         moving > 2 * count(evidence.still, used, cells);
}

}  // namespace

bool smooth_flow(const SmoothTask& task) {
  const Grid& grid = task.level.grid;
  const int pitch = grid.pitch, cells = grid.rows * pitch;
  float* const* plane = task.scratch;
  const Evidence evidence{plane[0], plane[1],    plane[2], plane[3],
                          plane[4], task.moving, plane[5], task.lit};
  const Flow spare{plane[6], plane[7]};
  float *across = plane[8], *down = plane[9], *unheld = plane[10];
  weigh(task.matches, evidence, task.out, cells, task.level.noise);

  const bool hold = task.may_hold && !camera_moves(evidence, grid, task.used);
  if (hold) {
    KINETRACE_INDEPENDENT
    for (int i = 0; i < cells; ++i) {
      unheld[i] = most(evidence.moving[i], task.matches.vouched[i] - evidence.still[i]);
      task.out.x[i] *= unheld[i], task.out.y[i] *= unheld[i];
    }
  }
  const float* free = hold ? unheld : task.used;
  for (int round = 0; round < task.rounds; ++round) {
    link(task.out, task.used, task.pull, 1, across, cells);
    link(task.out, task.used, task.pull, pitch, down, cells);
    relax(evidence, task.out, across, down, free, pitch, spare, cells);
    relax(evidence, spare, across, down, free, pitch, task.out, cells);
  }
  return hold;
}

}  // namespace kinetrace::kernels::KINETRACE_TARGET
