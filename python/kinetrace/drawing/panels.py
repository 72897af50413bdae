"""The panels of `kinetrace show`: each one's title, legend and drawing."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from PIL import Image

from kinetrace.drawing.analysis import Analysis
from kinetrace.drawing.arrows import DIRECTION_COLORS, draw_motion
from kinetrace.drawing.blocks import DEPTH_COLORS, INTRA_COLOR, draw_blocks
from kinetrace.drawing.canvas import Rgb, draw_frame
from kinetrace.drawing.masks import GROWTH_COLOR, MASK_COLOR, draw_growth, draw_mask
from kinetrace.errors import InputError
from kinetrace.motion import growth
from kinetrace.video.clip import Pixels


class Moment(NamedTuple):
    time: float
    clip: Analysis
    number: int  # of the frame in the clip
    colors: Pixels  # the frame in colour, if the Frame panel is shown

    @property
    def grey(self) -> Pixels:
        frame: Pixels = self.clip.frames[self.number]
        return frame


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
    draw: Callable[[Moment, float], Image.Image]


def _frame(moment: Moment, scale: float) -> Image.Image:
    return draw_frame(moment.colors, scale=scale)


def _background(moment: Moment, scale: float) -> Image.Image:
    return draw_frame(moment.clip.background, scale=scale)


def _mask(moment: Moment, scale: float) -> Image.Image:
    return draw_mask(moment.grey, moment.clip.masks[moment.number], scale=scale)


def _growth(moment: Moment, scale: float) -> Image.Image:
    pair = moment.clip.masks[[max(moment.number - 1, 0), moment.number]]
    return draw_growth(moment.grey, growth(pair)[0], scale=scale)


def _blocks(moment: Moment, scale: float) -> Image.Image:
    coded, t = moment.clip.coding, moment.number
    return draw_blocks(moment.grey, coded.depth[t], coded.intra[t], coded.skip[t], scale=scale)


def _motion(moment: Moment, scale: float) -> Image.Image:
    field, t = moment.clip.motion, moment.number
    return draw_motion(moment.grey, field.vectors[t], field.valid[t], scale=scale)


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
FRAME = _TABLE["frame"]


def find_panels(names: str | Iterable[str]) -> list[Panel]:
    """In the order given, each once."""
    names = [names] if isinstance(names, str) else list(names)
    unknown = [name for name in names if name not in PANELS]
    if unknown or not names:
        cause = f"there is no panel {unknown[0]!r}" if unknown else "no panel is named"
        raise InputError(f"{cause}; the panels are {', '.join(PANELS)}")
    return [_TABLE[name] for name in dict.fromkeys(names)]
