"""How training decides between following subjects and judging the whole picture."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from kinetrace.extraction import Record, Resources
from kinetrace.features import Features
from kinetrace.video import VideoLike

# Following needs a fixed camera in this share of the clips, and a subject in this share of those.
_FIXED_SHARE, _FOUND_SHARE = 0.85, 0.5
# So many clips are tried first. If they miss a share by this much, the others are not tracked.
_PROBED, _PROBE_ALLOWANCE = 32, 0.08


def can_follow(records: Sequence[Record], allowance: float = 0) -> bool:
    """Judged by the clips in which something moves, as the others have no subject to find."""
    if not all("fixed" in record.arrays for record in records):
        return False
    moving = [record.arrays for record in records if record.arrays["moves"]]
    found = [arrays["found"] for arrays in moving if arrays["fixed"]]
    fixed = len(found) >= max((_FIXED_SHARE - allowance) * len(moving), 1)
    return fixed and bool(np.mean(found) >= _FOUND_SHARE - allowance)


def probe(
    features: Features, videos: list[VideoLike | Record], **resources: Unpack[Resources]
) -> tuple[Features, list[VideoLike | Record]]:
    """The features that are worth extracting, and the videos with a record for each that was tried.

    This spares a dataset whose camera moves the cost of tracking.
    """
    if not features.follows or len(videos) <= 4 * _PROBED:
        return features, videos
    places = np.linspace(0, len(videos) - 1, _PROBED).round().astype(int).tolist()
    results = zip(places, features.extract([videos[p] for p in places], **resources), strict=True)
    tried = {place: result for place, result in results if isinstance(result, Record)}
    if not can_follow(list(tried.values()), _PROBE_ALLOWANCE):
        features = features.whole()
    return features, [tried.get(place, video) for place, video in enumerate(videos)]
