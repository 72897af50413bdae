"""Things that keep changing before a fixed camera and are nobody, and someone who walks past them.

Each function in `DISTURBANCES` takes the still picture and a generator, and gives the picture at a
time in seconds.
"""

import numpy as np
from scipy import ndimage

from .scenes import texture

FPS = 10


def street(size=(144, 256), seed=0):
    """Buildings above, and a textured pavement below."""
    rng = np.random.default_rng(seed)
    height, width = size
    picture = 125 + 9 * texture(size, rng, 1.0) + 8 * texture(size, rng, 12)
    for _ in range(40):
        top, left = rng.integers(height * 2 // 5), rng.integers(width)
        rows, columns = rng.integers(4, height // 5, 2)
        picture[top : top + rows, left : left + columns] = rng.uniform(50, 200)
    return ndimage.gaussian_filter(picture + 3 * texture(size, rng, 1.0), 0.6)


def figure(size, x, feet, height, stride=0.0):
    """The mask of someone whose legs and arms are `stride` (-1 to 1) apart."""
    v, u = (np.mgrid[: size[0], : size[1]] - np.reshape([feet - height, x], (2, 1, 1))) / height
    mask = np.hypot(u, v - 0.08) < 0.08
    mask |= (abs(u) < 0.11) & (v > 0.15) & (v < 0.55)
    for swing in (stride, -stride):
        mask |= (abs(u - 0.4 * swing * (v - 0.5)) < 0.06) & (v > 0.5) & (v < 1)
        mask |= (abs(u - 0.5 * swing * (v - 0.2)) < 0.035) & (v > 0.2) & (v < 0.55)
    return mask


def walker(size, seconds):
    """The mask of someone who enters on the left at 0 s, and has left on the right at 4 s."""
    height, width = size
    x = (width + height / 3) * seconds / 4 - height / 6
    return figure(size, x, 0.9 * height, 0.4 * height, np.sin(6 * seconds))


def dressed(picture, mask, level=45):
    """The picture with someone in creased clothes where the mask is."""
    if not mask.any():
        return picture
    y, x = np.nonzero(mask)
    picture = picture.copy()
    picture[y, x] = level + 10 * np.sin(0.5 * y + 0.7 * (x - x.mean()))
    return picture


def shoot(picture, rng, noise=1.5):
    noisy = picture + noise * rng.standard_normal(picture.shape, np.float32)
    return noisy.round().clip(0, 255).astype(np.uint8)


def film(disturbance, seconds, walk=None, still=None, seed=0):
    """Frames at `FPS`. Someone walks through for 4 s from the time `walk`."""
    rng = np.random.default_rng(seed)
    still = street(seed=seed) if still is None else still
    at = disturbance(still, rng)
    frames = []
    for time in np.arange(round(seconds * FPS)) / FPS:
        picture = at(time)
        if walk is not None and 0 <= time - walk <= 4:
            picture = dressed(picture, walker(still.shape, time - walk))
        frames.append(shoot(picture, rng))
    return np.stack(frames)


def _places(picture):
    """Each pixel's row and column, in heights of the picture."""
    return np.mgrid[: picture.shape[0], : picture.shape[1]].astype(np.float32) / len(picture)


def _waves(y, x, rng, count, lengths, speed):
    """A sum of travelling waves, with a deviation of 1. Longer waves are faster."""
    numbers = 2 * np.pi / rng.uniform(*lengths, (count, 1, 1))
    ways = rng.normal(1.2, 0.6, numbers.shape)
    phases = numbers * (x * np.cos(ways) + y * np.sin(ways)) + rng.uniform(0, 7, numbers.shape)
    waves = np.exp(1j * phases).astype(np.complex64) * np.float32(np.sqrt(2 / count))
    rates = speed * np.sqrt(numbers.ravel())
    return lambda time: np.tensordot(np.exp(-1j * rates * time).astype(np.complex64), waves, 1).real


def _lake(still, rng, lengths, speed):
    """The rows that a lake covers, and its slope in perspective."""
    rows = slice(len(still) * 2 // 5, None)
    y, x = _places(still)[:, rows]
    return rows, _waves(-1.5 / y, (x - x.mean()) / y, rng, 24, lengths, speed)


def _with(still, where, part):
    picture = still.copy()
    picture[where] = part
    return picture


def nothing(still, rng):
    return lambda time: still


def ripples(still, rng):
    rows, slope = _lake(still, rng, (0.08, 0.4), 1.0)
    return lambda time: _with(still, rows, 135 + 22 * slope(time))


def swell(still, rng):
    rows, slope = _lake(still, rng, (0.3, 1.2), 0.6)
    return lambda time: _with(still, rows, 135 + 40 * np.tanh(slope(time)))


def glitter(still, rng):
    rows, slope = _lake(still, rng, (0.04, 0.2), 1.5)

    def at(time):
        now = slope(time)
        return _with(still, rows, 115 + 8 * now + 400 * (now - 1.6).clip(0, 0.35))

    return at


def leaves(still, rng):
    """A tree against the sky, in gusts with calm between them."""
    y, x = _places(still)
    crown = np.hypot(y - 0.2, (x - 0.9) / 1.6) < 0.3
    dark = crown * (texture(still.shape, rng, len(still) / 100) > -0.2)
    sky, bend = np.where(crown, 215, still), _waves(y, x, rng, 6, (0.4, 1.5), 1.2)

    def at(time):
        reach = 0.012 * (1.1 + np.sin(0.7 * time - 1)) * bend(time)
        places = len(still) * np.stack([y + reach / 3, x + reach])
        return sky + (50 - sky) * ndimage.map_coordinates(dark, places, float, order=1)

    return at


def _falling(still, rng, count, speed, blur, strength):
    drops, speeds = rng.uniform(size=(2, count)), rng.uniform(0.5, 1.5, count)

    def at(time):
        y, x = (drops + speed * time * speeds * [[1], [0.1]]) % 1 * np.reshape(still.shape, (2, 1))
        cover = np.zeros(still.shape)
        cover[y.astype(int), x.astype(int)] = strength * speeds
        cover = ndimage.gaussian_filter(cover, blur) * 2 * np.pi * np.prod(blur)
        return still + (240 - still) * cover.clip(0, 1)

    return at


def rain(still, rng):
    return _falling(still, rng, 300, 3.1, (5, 0.6), 0.4)


def snow(still, rng):
    return _falling(still, rng, 150, 0.25, (1.2, 1.2), 0.9)


def fountain(still, rng):
    y, x = _places(still)
    spray = _waves(-y / 2, x, rng, 16, (0.02, 0.1), 1.5)

    def at(time):
        top = 0.25 + 0.03 * np.sin(2.3 * time)
        jet = np.exp(-(((x - 0.9) / 0.07) ** 2)) * ((y - top) * 15).clip(0, 1) * (y < 0.7)
        return still + (240 - still) * (jet * (0.7 + 0.3 * spray(time))).clip(0, 1)

    return at


def flag(still, rng):
    y, x = _places(still)
    along = (x - 0.8) / 0.3

    def at(time):
        fold = np.sin(8 * along - 9 * time)
        across = y - 0.2 - along * (0.025 * fold + 0.04 * np.sin(1.3 * time))
        cloth = (along > 0) & (along < 0.9 + 0.1 * np.sin(2.1 * time)) & (abs(across) < 0.09)
        return np.where(cloth, np.where(abs(across) < 0.03, 220, 60) * (1 + 0.15 * fold), still)

    return at


def screen(still, rng):
    """A film with a cut every 1.7 s, whose shots pan."""
    rows, columns = len(still) // 4, len(still) * 2 // 5
    shots = [rng.uniform(70, 180) + 45 * texture((rows, 3 * columns), rng, 5) for _ in range(16)]

    def at(time):
        shot, seconds = divmod(time, 1.7)
        part = np.roll(shots[int(shot) % 16], int(seconds * 12 * (shot % 3 - 1)), 1)[:, :columns]
        return _with(still, np.s_[10 : 10 + rows, 3 * rows : 3 * rows + columns], part)

    return at


def clock(still, rng):
    """Minutes, seconds and tenths, in white strokes."""
    dot = max(len(still) // 72, 1)
    glyphs = np.kron(rng.random((10, 5, 3)) < 0.6, np.ones((dot, dot), bool))

    def at(time):
        picture = still.copy()
        for place, digit in enumerate(f"{round(10 * time):04}"):
            left = 8 + 4 * dot * place
            picture[6 : 6 + 5 * dot, left : left + 3 * dot][glyphs[int(digit)]] = 255
        return picture

    return at


def cloud(still, rng):
    """Shadows with soft edges that drift over everything."""
    y, x = _places(still)
    return lambda time: still * (0.8 + 0.22 * np.tanh(4 * np.sin(2 * x + 1.5 * y - 0.7 * time)))


def beam(still, rng):
    """A torch's spot of light that wanders."""
    y, x = _places(still)
    return lambda time: (
        still
        * (0.8 + 0.6 * np.exp(-((y - 0.7) ** 2 + (x - 0.8 - 0.7 * np.sin(time)) ** 2) / 0.15**2))
    )


def flicker(still, rng):
    y, _ = _places(still)
    return lambda time: still * (0.85 + 0.12 * np.sin(2 * np.pi * (3 * y + 1.3 * time)))


def night_mode(still, rng):
    """At 2 s the picture goes dark, comes back overexposed under a lamp, and settles."""
    y, x = _places(still)
    lamp = 1.2 - 0.6 * ((y - 0.5) ** 2 + (x - x.mean()) ** 2)
    infrared = 0.7 * still + 40 + 14 * texture(still.shape, rng, 6)

    def at(time):
        if time < 2.3:
            return still * (0.7 if time < 2 else 0.1)
        return infrared * lamp * (1 + 1.2 * np.exp((2.3 - time) / 0.6))

    return at


def grain(still, rng):
    """The coarse noise of a sensor at night."""
    return lambda time: 0.8 * still + 11 * texture(still.shape, rng, 0.9)


def key_frames(still, rng):
    """Every 2 s the picture is sharp again and its blocks change, as in starved H.264."""
    soft, (height, width) = ndimage.gaussian_filter(still, 1.2), still.shape
    blocks = rng.normal(0, 4, (8, height // 8 + 1, width // 8 + 1)).repeat(8, 1).repeat(8, 2)

    def at(time):
        group, seconds = divmod(time, 2)
        return still + (soft - still) * seconds / 2 + blocks[int(group) % 8, :height, :width]

    return at


def sway(still, rng):
    """A camera on a pole, which also rolls a little."""

    def at(time):
        roll, centre = 0.004 * np.sin(4 * time), np.array(still.shape) / 2
        turn = np.array([[1, roll], [-roll, 1]])
        shift = centre - turn @ centre + [1.5 * np.sin(5 * time), 2.5 * np.sin(7 * time)]
        return ndimage.affine_transform(still, turn, shift, order=1, mode="nearest")

    return at


DISTURBANCES = (
    *(nothing, ripples, swell, glitter, leaves, rain, snow, fountain, flag, screen, clock),
    *(cloud, beam, flicker, night_mode, grain, key_frames, sway),
)
