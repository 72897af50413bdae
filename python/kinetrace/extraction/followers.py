"""Extractors in a form for endless video: each frame is measured once, and any run of the
measurements gives the arrays that the extractor gives for a clip."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from kinetrace import _core
from kinetrace.extraction.coding import CodingExtractor, project_phases
from kinetrace.extraction.extractor import Extractor
from kinetrace.extraction.growth import GrowthExtractor
from kinetrace.extraction.masks import steady_exposure
from kinetrace.extraction.motion import MotionExtractor, find_repeats, pack_vectors
from kinetrace.extraction.sequences import GrowthFramesExtractor, RgbFramesExtractor, shrink_masks
from kinetrace.extraction.templates import person_templates
from kinetrace.extraction.working import DEFAULT_SIZE, WorkingExtractor, working_shape
from kinetrace.hevc.settings import DEFAULT_PRESET, EncoderSettings
from kinetrace.motion import foreground, growth
from kinetrace.storage import Arrays
from kinetrace.video.clip import DEFAULT_FPS, Color, Pixels, Size
from kinetrace.video.grid import block_count


class Follower(ABC):
    """For one unbroken run of frames, which it wants at `size` and in `color`."""

    size: Size
    color: Color = "gray"

    @abstractmethod
    def measure(self, window: Pixels, new: int) -> Arrays:
        """Arrays with a row for each of the last `new` frames. The others it has had before.

        It may write over `window`.
        """

    @abstractmethod
    def describe(self, rows: Arrays) -> Arrays:
        """The extractor's arrays for a run of those rows, to which their "times" are added."""


def follower_for(extractor: Extractor, source: Size) -> Follower:
    """`source` is the size of the video's frames."""
    match extractor:
        case MotionExtractor():
            return _Motion(extractor, source)
        case GrowthExtractor():
            return _Templates(extractor, source)
        case GrowthFramesExtractor():
            return _Patterns(extractor, source)
        case CodingExtractor():
            return _Coding(extractor, source)
        case RgbFramesExtractor():
            return _Whole(extractor, (extractor.side, extractor.side))
    return _Whole(extractor, working_shape(source, DEFAULT_SIZE))


def frame_rate(extractors: Sequence[Extractor], default: float) -> float | None:
    """The rate that they thin a video to."""
    rated = (e.fps for e in extractors if isinstance(e, WorkingExtractor | RgbFramesExtractor))
    return next(rated, default)


class _Masks(Follower):
    """A clip's background is the median of its own few seconds, and so it is here. That also
    forgets an old light, an old camera position, and someone who stood and has left."""

    def __init__(self, extractor: GrowthExtractor | GrowthFramesExtractor, source: Size) -> None:
        self.size = working_shape(source, extractor.size)
        self._threshold, self._alpha = extractor.threshold, extractor.alpha

    def measure(self, window: Pixels, new: int) -> Arrays:
        background = steady_exposure(window)
        masks = foreground(
            window[-new:], background=background, threshold=self._threshold, alpha=self._alpha
        )
        return {"masks": masks}


class _Templates(_Masks):
    def describe(self, rows: Arrays) -> Arrays:
        return {"templates": person_templates(rows["masks"], growth(rows["masks"]), rows["times"])}


class _Patterns(_Masks):
    def __init__(self, extractor: GrowthFramesExtractor, source: Size) -> None:
        super().__init__(extractor, source)
        self._side = extractor.side
        self._last = np.zeros((1, *self.size), np.bool_)

    def measure(self, window: Pixels, new: int) -> Arrays:
        masks = np.concatenate([self._last, super().measure(window, new)["masks"]])
        self._last = masks[-1:]
        return {"packed": np.packbits(shrink_masks(growth(masks), self._side), axis=-1)}

    def describe(self, rows: Arrays) -> Arrays:
        return {"packed_patterns": rows["packed"][1:]}


class _Motion(_Templates):
    def __init__(self, extractor: MotionExtractor, source: Size) -> None:
        super().__init__(extractor, source)
        self._search = _core.MotionSearch(*self.size)

    def measure(self, window: Pixels, new: int) -> Arrays:
        masks = super().measure(window, new)  # First, as it steadies the exposure of the frames.
        frames, (rows, columns) = window[-new:], map(block_count, self.size)
        vectors = np.empty((new, rows, 2 * columns), np.float32)
        self._search.push(frames, vectors, 1)
        return {
            **masks,
            "vectors": vectors,
            "camera": _core.fit_cameras(vectors),
            "edges": _core.edge_histograms(frames),
        }

    def describe(self, rows: Arrays) -> Arrays:
        kept = np.concatenate([[True], ~find_repeats(rows["vectors"][1:])])
        if not kept.all():
            rows = {name: values[kept] for name, values in rows.items()}
        return {
            **super().describe(rows),
            **{name: rows[name][1:] for name in ("times", "camera", "edges")},
            "elapsed": np.diff(rows["times"]),
            "frame_size": np.array(self.size),
            "vectors": pack_vectors(rows["vectors"][1:]),
        }


class _Coding(Follower):
    def __init__(self, extractor: CodingExtractor, source: Size) -> None:
        self.size = working_shape(source, extractor.size)
        settings = EncoderSettings(extractor.qp, extractor.search_range, DEFAULT_PRESET)
        self._encoder = _core.HevcEncoder(*self.size, DEFAULT_PRESET, settings.options(DEFAULT_FPS))

    def measure(self, window: Pixels, new: int) -> Arrays:
        coded = [self._encoder.encode(frame)[0] for frame in window[-new:]]
        return {
            "variables": np.stack([frame["variables"] for frame in coded]),
            "vectors": np.stack([frame["vectors"] for frame in coded]),
        }

    def describe(self, rows: Arrays) -> Arrays:
        return {**rows, "phase_projection": project_phases(rows["vectors"][1:])}


class _Whole(Follower):
    """For an extractor that takes the pictures themselves, and has nothing to do frame by frame."""

    color = "rgb"

    def __init__(self, extractor: Extractor, size: Size) -> None:
        self._extractor, self.size = extractor, size

    def measure(self, window: Pixels, new: int) -> Arrays:
        return {"frames": window[-new:]}

    def describe(self, rows: Arrays) -> Arrays:
        if isinstance(self._extractor, RgbFramesExtractor):
            return rows
        return self._extractor(rows["frames"])
