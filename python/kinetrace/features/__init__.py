"""scikit-learn transformers from a list of videos to a matrix with a row a video."""

from collections.abc import Generator, Mapping

from kinetrace.errors import InputError, KinetraceError
from kinetrace.extraction import CacheSetting, ClusterSetting, Record
from kinetrace.features.base import Features, Videos
from kinetrace.features.coding import HevcAndPhases, HevcVariables, MotionPhases
from kinetrace.features.growth import GrowthTemplates
from kinetrace.features.motion import MotionFeatures
from kinetrace.features.pretrained import FusionFeatures, PretrainedFeatures
from kinetrace.features.sequences import (
    GrowthSequence,
    HevcSequence,
    PhaseSequence,
    RgbSequence,
    SequenceFeatures,
)
from kinetrace.features.stream import StreamMotion, StreamVariables
from kinetrace.features.transformer import Export, VideoTransformer

FEATURES: dict[str, type[VideoTransformer]] = {
    "motion": MotionFeatures,
    "growth": GrowthTemplates,
    "hevc": HevcVariables,
    "phases": MotionPhases,
    "hevc+phases": HevcAndPhases,
    "stream": StreamMotion,
    "stream-variables": StreamVariables,
    "fusion": FusionFeatures,
    "pretrained": PretrainedFeatures,
}

SEQUENCES: dict[str, type[SequenceFeatures]] = {
    "growth": GrowthSequence,
    "rgb": RgbSequence,
    "hevc": HevcSequence,
    "phases": PhaseSequence,
}
"""What a name stands for when its classifier is a network."""


def export(
    name: str,
    videos: Videos,
    *,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    cache: CacheSetting = True,
    cluster: ClusterSetting = None,
) -> Generator[Export | KinetraceError]:
    """Yield each video's features of the kind `name`, or the error that it gave, in order.

    Unless `settings` give a `size` or `fps`, each video keeps its own, as it does in
    `encode_features` and the other feature functions.
    """
    if name not in FEATURES:
        raise InputError(f"unknown features {name!r}; the features are {', '.join(FEATURES)}")
    features, settings = FEATURES[name](jobs=jobs, cache=cache, cluster=cluster), settings or {}
    known = features.setting_names()
    if unknown := settings.keys() - known:
        choice = f"the settings are {', '.join(known)}" if known else "it has none"
        raise InputError(f"there is no setting {min(unknown)!r} in {name}; {choice}")
    features.set_params(**{setting: None for setting in ("size", "fps") if setting in known})
    features.set_params(**settings)
    features.check_settings()
    return features.export(videos)


__all__ = [
    "FEATURES",
    "SEQUENCES",
    "Export",
    "Features",
    "FusionFeatures",
    "GrowthTemplates",
    "HevcAndPhases",
    "HevcVariables",
    "MotionFeatures",
    "MotionPhases",
    "PretrainedFeatures",
    "Record",
    "SequenceFeatures",
    "StreamMotion",
    "StreamVariables",
    "VideoTransformer",
    "Videos",
    "export",
]
