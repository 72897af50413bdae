"""The kinds of feature as scikit-learn transformers."""

import copy
from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from kinetrace.errors import DatasetError, KinetraceError
from kinetrace.extraction import CacheSetting, ClusterSetting, Record, Resources, job_count
from kinetrace.extraction.cluster import address_of
from kinetrace.features import coding, following, growth, motion, pretrained, stream
from kinetrace.features.base import Export, Features, Videos


class ExtractingEstimator(BaseEstimator):  # type: ignore[misc]
    """An estimator that reads videos.

    A Dask client cannot be copied, so a clone shares it and a pickle holds its address.
    """

    jobs: int | None
    cache: CacheSetting
    cluster: ClusterSetting

    def _resources(self) -> Resources:
        return {"jobs": self.jobs, "cache": self.cache, "cluster": self.cluster}

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "cluster": address_of(self.cluster)}

    def __sklearn_clone__(self) -> Any:
        return BaseEstimator.__sklearn_clone__(copy.copy(self)).set_params(cluster=self.cluster)


class VideoTransformer(TransformerMixin, ExtractingEstimator):  # type: ignore[misc]
    """Turns a list of videos into a matrix with a row a video.

    A subclass names its `kind` of feature, and takes that kind's parameters as keywords. It takes
    three more that change no result: `jobs`, the number of cores (None: all), `cache` (True: the
    user's cache; False; or a folder), and `cluster` (a Dask scheduler's address, a `Client`, or
    None).
    """

    kind: ClassVar[type[Features]]
    fitted_: Features

    if TYPE_CHECKING:

        def __init__(self, **parameters: Any) -> None: ...

    def __init_subclass__(cls, kind: type[Features] | None = None, **options: Any) -> None:
        """Writes `__init__`, from whose signature scikit-learn reads the parameters."""
        super().__init_subclass__(**options)
        if kind:
            defaults = kind().parameters() | {"jobs": None, "cache": True, "cluster": None}
            cls.__annotations__ = dict.fromkeys(defaults, Any)
            for name, default in defaults.items():
                setattr(cls, name, default)
            cls.kind = kind
            dataclass(repr=False, eq=False, kw_only=True)(cls)
            _TRANSFORMERS.setdefault(kind, cls)

    def features(self) -> Any:
        """The kind of feature, with the present parameters and with what `fit` learned."""
        features = getattr(self, "fitted_", None) or self.kind()
        return features.with_parameters({n: getattr(self, n) for n in features.parameters()})

    def fit(self, X: Videos, y: object = None) -> Self:
        """Labels are not used."""
        features = self.features()
        if features.learns:
            if not (records := features.records(X, **self._resources())):
                raise DatasetError("there are no clips to learn from")
            self.fitted_ = features.learn(records, job_count(self.jobs))
        return self

    def fit_transform(self, X: Videos, y: object = None) -> NDArray[np.float32]:
        records = self.features().records(X, **self._resources())
        return self.fit(records).transform(records)

    def transform(self, X: Videos) -> NDArray[np.float32]:
        """Raises the error of the first video that cannot be used."""
        check_is_fitted(self)
        features = self.features()
        records = features.records(X, **self._resources())
        return features.inputs(records, job_count(self.jobs))  # type: ignore[no-any-return]

    def extract(self, videos: Videos) -> Generator[Record | KinetraceError]:
        """Yield each video's record, or the error that it gave."""
        yield from self.features().extract(videos, **self._resources())

    def export(self, videos: Videos) -> Generator[Export | KinetraceError]:
        """Yield all that was extracted from each video, or the error that it gave."""
        yield from self.features().export(videos, **self._resources())

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(self.features().column_names(), dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.kind.learns
        tags.input_tags.two_d_array = False
        tags.input_tags.string = True
        return tags


_TRANSFORMERS: dict[type[Features], type[VideoTransformer]] = {}


def transformer_for(kind: type[Features]) -> VideoTransformer:
    """A new transformer of this kind. A kind that has no class below is given one."""
    if kind not in _TRANSFORMERS:
        # pickle could not find such a class by its name.
        members = {"__reduce__": lambda self: (transformer_for, (kind,), self.__getstate__())}
        type(kind.__name__, (VideoTransformer,), members, kind=kind)
    return _TRANSFORMERS[kind]()


class MotionFeatures(VideoTransformer, kind=motion.Motion):
    """Block motion less the camera's, described in tubes that follow whatever moves and pooled into
    Fisher vectors, beside the templates of `GrowthTemplates`. `fit` learns the vocabularies.

    `channels` picks among `CHANNELS`. Each has an even half, which mirroring the video leaves as it
    is, and an odd half, whose sign it changes.
    """

    CHANNELS = motion.Motion.CHANNELS


class SubjectFeatures(MotionFeatures, kind=following.SubjectMotion):
    """`MotionFeatures` in a tight and a wide view of each clip's subject, as a model that follows
    subjects has them."""


class GrowthTemplates(VideoTransformer, kind=growth.Growth):
    """The foreground and its Growth in a 16x16 square that follows the person: their mean and
    deviation over time, and how the person travels. For one person before a fixed camera."""


class HevcVariables(VideoTransformer, kind=coding.Hevc):
    """The mean and standard deviation of each of the 67 variables over the predicted frames."""


class MotionPhases(VideoTransformer, kind=coding.Phases):
    """The vectors' phases, projected to one number a frame and resampled to 48 numbers."""


class HevcAndPhases(VideoTransformer, kind=coding.HevcPhases):
    """`HevcVariables` and `MotionPhases` side by side, from one pass of the encoder."""


class StreamMotion(VideoTransformer, kind=stream.Stream):
    """The channels of `MotionFeatures` that need no pixels, on the vectors of `stream_motion`."""

    CHANNELS = stream.Stream.CHANNELS


class StreamVariables(VideoTransformer, kind=stream.ParsedVariables):
    """The mean and standard deviation, over an HEVC or H.264 file's predicted frames, of the 59
    variables that `stream_features` finds in it."""


class PretrainedFeatures(VideoTransformer, kind=pretrained.Pretrained):
    """The outputs of an X-CLIP video encoder, each at unit length. Needs the extra `pretrained`.

    `encoder` is a name on Hugging Face or a folder. `fingerprint` is the digest that its weights
    must have. Without one, `fit` notes theirs, and other weights are refused from then on.
    `device` is "cpu", "cuda", or "auto" for CUDA if there is one.
    """


class FusionFeatures(VideoTransformer, kind=pretrained.Fusion):
    """`MotionFeatures` followed by `PretrainedFeatures`. Each half is cached by itself."""
