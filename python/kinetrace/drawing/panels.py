"""The panels of `kinetrace show`, each with its title and legend, and their places on a page."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from kinetrace.drawing.pictures import (
    DEPTH_COLORS,
    DIRECTION_COLORS,
    GROWTH_COLOR,
    INTRA_COLOR,
    MASK_COLOR,
    Backdrop,
    Rgb,
    draw_frame,
    paint_arrows,
)
from kinetrace.drawing.stretches import Stretch
from kinetrace.errors import InputError
from kinetrace.lazy import lazy_property
from kinetrace.motion import growth
from kinetrace.text import short_clock
from kinetrace.video.clip import checked_size

PAPER = (17, 20, 26)
INK = (240, 243, 248)
FAINT_INK = (178, 186, 200)

# In pixels, before a page's zoom.
_GAP = 8
_HEADER = 48
_NARROWEST = 250  # room for the longest legend
_MARK = 10


@dataclass
class ShownFrame:
    stretch: Stretch
    number: int
    scale: float

    @lazy_property
    def backdrop(self) -> Backdrop:
        return Backdrop(self.stretch.frames[self.number][1], self.scale)

    @property
    def layer(self) -> int:
        return self.stretch.layer_of(self.number)


class Key(NamedTuple):
    """One entry of a legend."""

    text: str
    mark: Literal["none", "filled", "hollow", "arrow"] = "none"
    color: Rgb = (0, 0, 0)
    direction: complex = 0


@dataclass(frozen=True)
class Panel:
    title: str
    legend: tuple[Key, ...]
    draw: Callable[[ShownFrame], Image.Image]


def _frame(shown: ShownFrame) -> Image.Image:
    return draw_frame(shown.stretch.colors[shown.number], scale=shown.scale)


def _background(shown: ShownFrame) -> Image.Image:
    return draw_frame(shown.stretch.layers.background, scale=shown.scale)


def _mask(shown: ShownFrame) -> Image.Image:
    return shown.backdrop.with_pixels("mask", shown.stretch.layers.masks[shown.layer], MASK_COLOR)


def _growth(shown: ShownFrame) -> Image.Image:
    pair = shown.stretch.layers.masks[[max(shown.layer - 1, 0), shown.layer]]
    return shown.backdrop.with_pixels("pattern", growth(pair)[0], GROWTH_COLOR)


def _blocks(shown: ShownFrame) -> Image.Image:
    coded, t = shown.stretch.coding, shown.number
    return shown.backdrop.with_blocks(coded.depth[t], coded.intra[t], coded.skip[t])


def _motion(shown: ShownFrame) -> Image.Image:
    vectors = shown.stretch.layers.vectors
    assert vectors is not None
    return shown.backdrop.with_motion(vectors[shown.layer])


_BLOCK_KEYS = (
    *(Key(str(64 >> depth), "filled", color) for depth, color in enumerate(DEPTH_COLORS)),
    Key("intra", "filled", INTRA_COLOR),
    Key("skip", "hollow", DEPTH_COLORS[0]),
)
_ARROW_KEYS = tuple(
    Key(text, "arrow", DIRECTION_COLORS[turns], 1j**turns)
    for turns, text in enumerate(("right", "down", "left", "up"))
)
_TABLE = {
    "frame": Panel("Frame", (Key("at the model's working size"),), _frame),
    "background": Panel("Background", (Key("each pixel's median over time"),), _background),
    "mask": Panel("Mask", (Key("differs from the background", "filled", MASK_COLOR),), _mask),
    "growth": Panel("Growth", (Key("new in the mask", "filled", GROWTH_COLOR),), _growth),
    "blocks": Panel("Coding blocks", _BLOCK_KEYS, _blocks),
    "motion": Panel("Motion", _ARROW_KEYS, _motion),
}
PANELS = tuple(_TABLE)
FRAME, MOTION = _TABLE["frame"], _TABLE["motion"]


def find_panels(names: str | Iterable[str]) -> list[Panel]:
    """In the order given, each once."""
    names = [names] if isinstance(names, str) else list(names)
    unknown = [name for name in names if name not in PANELS]
    if unknown or not names:
        cause = f"there is no panel {unknown[0]!r}" if unknown else "no panel is named"
        raise InputError(f"{cause}; the panels are {', '.join(PANELS)}")
    return [_TABLE[name] for name in dict.fromkeys(names)]


class Page:
    """Lays out frames of one `shape`, in `columns` columns of tiles."""

    def __init__(
        self, panels: Sequence[Panel], shape: tuple[int, ...], columns: int, zoom: float
    ) -> None:
        self._panels, self._columns, self._zoom = panels, columns, zoom
        # Frames of any working size come out about as large, with whole pixels to a block.
        fitting = min(240 / min(shape), 960 / max(shape), 8)
        self._scale = max(8, round(8 * zoom * fitting)) / 8
        self._gap, self._header = round(_GAP * zoom), round(_HEADER * zoom)
        self._tile_height, width = (max(1, round(side * self._scale)) for side in shape)
        self._width = max(width, round(_NARROWEST * zoom))
        self._large, self._small = (ImageFont.load_default(size * zoom) for size in (18, 13))

    def blank(self, rows: int) -> Image.Image:
        """The headers, with room under each for `rows` tiles."""
        right, bottom = self._corner(self._columns - 1, 0, rows)[0] + self._width, self._band(rows)
        bands = math.ceil(len(self._panels) / self._columns)
        # 4:2:0 video needs an even size.
        height, width = (side + side % 2 for side in (bands * bottom, right + self._gap))
        checked_size((height, width))
        page = Image.new("RGB", (width, height), PAPER)
        for place, panel in enumerate(self._panels):
            x, y = self._corner(place, 0, rows)
            self._write(page, x, y - 26 * self._zoom, panel.title, large=True)
            for key in panel.legend:
                x = self._write_key(page, x, y - 8 * self._zoom, key)
        return page

    def fill(
        self, page: Image.Image, stretch: Stretch, number: int, row: int = 0, rows: int = 1
    ) -> Image.Image:
        shown = ShownFrame(stretch, number, self._scale)
        for place, panel in enumerate(self._panels):
            page.paste(panel.draw(shown), self._corner(place, row, rows))
        time, _ = stretch.frames[number]
        pen, text, pad = ImageDraw.Draw(page), time_label(time), round(4 * self._zoom)
        x, y = self._corner(0, row, rows)
        # As wide for any digits, so that it does not flicker.
        width = self._small.getlength("".join("0" if c.isdigit() else c for c in text))
        pen.rectangle((x, y, x + width + 2 * pad, y + 5 * pad), PAPER)
        pen.text((x + pad, y + 2.5 * pad), text, INK, self._small, anchor="lm")
        return page

    def _band(self, rows: int) -> int:
        return self._header + rows * (self._tile_height + self._gap)

    def _corner(self, place: int, row: int, rows: int) -> tuple[int, int]:
        band, column = divmod(place, self._columns)
        x = self._gap + column * (self._width + self._gap)
        return x, band * self._band(rows) + self._band(row)

    def _write(self, page: Image.Image, x: float, y: float, text: str, large: bool) -> float:
        font, ink = (self._large, INK) if large else (self._small, FAINT_INK)
        ImageDraw.Draw(page).text((x, y), text, ink, font, anchor="ls")
        return font.getlength(text)

    def _write_key(self, page: Image.Image, x: int, baseline: float, key: Key) -> int:
        """Returns where the next one starts."""
        side = round(_MARK * self._zoom)
        if key.mark == "arrow":
            scale, paper = 2 * self._zoom, np.full((side + 4, side + 4, 3), PAPER, np.uint8)
            centre = complex(side + 4, side + 4) / 2 / scale
            mark = paint_arrows(paper, np.array([centre]), np.array([key.direction]), scale)
            page.paste(mark, (x - 2, round(baseline) - side - 2))
        elif key.mark != "none":
            box = (x, baseline - side, x + side - 1, baseline - 1)
            fill = key.color if key.mark == "filled" else None
            ImageDraw.Draw(page).rectangle(box, fill, key.color)
        if key.mark != "none":
            x += round(1.4 * side)
        return round(x + self._write(page, x, baseline, key.text, large=False) + 0.8 * side)


def grid_columns(count: int, shape: tuple[int, ...]) -> int:
    """The number of columns that comes nearest to a screen's shape and leaves few gaps."""
    aspect = max(shape[1] / shape[0], 0.6)

    def misfit(columns: int) -> float:
        rows = math.ceil(count / columns)
        return abs(math.log(aspect * columns / rows / 2)) + (rows * columns - count) / 2

    return min(range(1, count + 1), key=misfit)


def time_label(seconds: float) -> str:
    """As 3.20 s, 1:03.20 or 1:01:03.20."""
    return f"{seconds:.2f} s" if round(seconds, 2) < 60 else short_clock(seconds, 2)
