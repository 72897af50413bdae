"""Features and a classifier as one estimator that goes from videos to labels."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController, threadpool_limits

from kinetrace.checks import DEVICES, check_device, check_integer, check_number
from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.errors import DatasetError, InputError, KinetraceError, ModelError
from kinetrace.extraction import CacheSetting, ClusterSetting, Record, as_batch, job_count
from kinetrace.extraction.batch import open_cache
from kinetrace.extraction.movement import find_movement
from kinetrace.features import Features, SequenceFeatures, Videos
from kinetrace.features.base import RESOURCES, ClusterEstimator
from kinetrace.methods import DEFAULT_METHOD, Method, method_names
from kinetrace.neural.extras import require_extra
from kinetrace.neural.recipes import SETTING_NAMES, Plan, Settings, make_plan
from kinetrace.results import UNKNOWN
from kinetrace.storage import Arrays, nested, read_model, within, write_model

if TYPE_CHECKING:
    from kinetrace.neural.network import Network

__all__ = ["DEFAULT_METHOD", "DEVICES", "Prediction", "Recognizer", "method_names"]

_BATCH = 1024  # videos whose features are held at once while predicting
# Of each class, the clips that training looks at to tell whether it is a class of still clips.
_STILL_SAMPLE = 5
_TIMED_CLIPS = 200


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a model makes of one clip."""

    label: Any
    """A class, or "unknown"."""
    score: float
    """The probability of `nearest`, or 0 if the label is "unknown" because nothing moves."""
    nearest: Any
    """The most probable class."""
    probabilities: NDArray[np.float64]
    """(classes,): in the order of `classes_`."""
    familiarity: float
    """How far the clip is on the known side, in units of the spread of held-out training clips.
    Below 0 it is unknown. Infinite from a model that cannot tell."""
    moves: bool
    cause: str | None = None
    """Why the label is "unknown": "still" or "unfamiliar". None if a class is named."""


class Recognizer(ClassifierMixin, ClusterEstimator):  # type: ignore[misc]
    """Names the action in a video. It is a scikit-learn classifier whose samples are videos.

    Args:
        method: `FEATURES[:CLASSIFIER]`, such as "hevc" or "growth:forest".
        settings: parameters for the features or the network, such as `{"qp": 27}`.
        jobs: how many cores to use. None is all of them.
        seed: for the random choices in training.
        cache: True for the user's feature cache, False for none, or a folder.
        device: where a network or pretrained encoder runs:
            "cpu", "cuda", or "auto" for CUDA if there is one.
        cluster: a Dask scheduler's address or a `Client`, whose workers then read the videos.
    """

    method_: Method
    features_: Features
    classifier_: "Classifier | Network"
    classes_: NDArray[Any]
    clip_counts_: NDArray[np.intp]
    clip_seconds_: float | None
    """The median length of the training clips, if the model has it."""
    still_classes_: list[Any]
    """Those that were taught with clips in which nothing moves."""

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        settings: Mapping[str, Any] | None = None,
        jobs: int | None = None,
        seed: int = 0,
        cache: CacheSetting = True,
        device: str = "auto",
        cluster: ClusterSetting = None,
    ) -> None:
        self.method = method
        self.settings = settings
        self.jobs = jobs
        self.seed = seed
        self.cache = cache
        self.device = device
        self.cluster = cluster

    def extract(
        self, videos: Videos, *, progress: Callable[[], object] | None = None
    ) -> list[Record | KinetraceError]:
        """Do each video's slow work, and give its record or its error.

        `fit` and `predict` take records in place of videos. `progress` is called once a video.
        """
        features = self._fitted_features() if hasattr(self, "features_") else self._new_features()
        results = []
        for result in features.extract(videos):
            results.append(result)
            if progress:
                progress()
        return results

    def fit(
        self,
        videos: Videos,
        labels: Iterable[Any],
        groups: Iterable[Any] | None = None,
        *,
        progress: Callable[[str, int], Callable[[], object]] | None = None,
    ) -> Self:
        """Learn from videos and their labels.

        `groups` names each video's person or source. Training keeps those apart when it holds
        clips out to tune itself. A network calls `progress` with a stage's name and its number of
        epochs, and calls what that returns after each one.
        """
        method, features = Method.parse(self.method), self._new_features()
        videos = as_batch(videos)
        classes, numbers = _encode("labels", labels, len(videos))
        if len(classes) < 2:
            found = f"every clip is {classes[0].item()!r}" if len(classes) else "there are no clips"
            raise DatasetError(f"training needs at least two classes, and {found}")
        _, group_numbers = _encode(
            "groups", range(len(videos)) if groups is None else groups, len(videos)
        )
        records = features.records(videos)
        jobs = job_count(self.jobs)
        if isinstance(features, SequenceFeatures):
            plan = self._plan(features, len(classes), len(videos))
            self.classifier_ = _network_type().train(
                plan,
                features.clips(records),
                numbers,
                group_numbers,
                name=str(method),
                seed=int(self.seed),
                jobs=jobs,
                device=self.device,
                cache=open_cache(self.cache),
                epoch_done=progress("Training epochs", plan.epochs) if progress else lambda: None,
            )
        else:
            with threadpool_limits(jobs):
                matrix = features.fit_transform(records)
                data = TrainingSet(matrix, numbers, group_numbers, features.feature_channels())
                self.classifier_ = method.classifier.train(data, seed=self.seed, jobs=jobs)
        self.method_, self.features_, self.classes_ = method, features, classes
        self.clip_counts_ = np.bincount(numbers)
        self.clip_seconds_ = _median_seconds(features, records)
        self.still_classes_ = classes[self._mostly_still(records, numbers)].tolist()
        return self

    def recognize(self, videos: Videos) -> list[Prediction]:
        """Name each video's action, or say that nothing moves or that it is like no class."""
        predictions: list[Prediction] = []
        for records in self._batches(videos):
            probabilities, familiarity = self._judge(records)
            moves = self._find_movement(records)
            predictions += map(self._prediction, probabilities, familiarity.tolist(), moves)
        return predictions

    def predict_proba(self, videos: Videos) -> NDArray[np.float64]:
        """(videos, classes), in the order of `classes_`."""
        scores = [self._judge(records)[0] for records in self._batches(videos)]
        return np.concatenate([np.empty((0, len(self.classes_))), *scores])

    def predict(self, videos: Videos) -> NDArray[Any]:
        """The most probable classes. A clip in which nothing moves is "unknown", or among numbers
        -1, or if that is a class one less than the least."""
        predictions = self.recognize(videos)
        labels = self.classes_[[prediction.probabilities.argmax() for prediction in predictions]]
        still = [prediction.cause == "still" for prediction in predictions]
        return np.where(still, _no_class(self.classes_), labels) if any(still) else labels

    def importances(self) -> dict[str, float]:
        """The share that each variable of a forest or channel of a linear model has in it, largest
        first and without those that have none. Empty for a network."""
        check_is_fitted(self)
        if not isinstance(self.classifier_, Classifier):
            return {}
        features = self.features_
        shares = self.classifier_.shares(
            features.feature_channels(), features.get_feature_names_out()
        )
        ranked, total = sorted(shares.items(), key=lambda item: -item[1]), sum(shares.values())
        return {name: share / total for name, share in ranked if share > 0}

    def describe(self) -> dict[str, Any]:
        """What the trained model holds, as plain values."""
        check_is_fitted(self)
        if isinstance(self.classifier_, Classifier):
            chosen = self.classifier_.describe(self.features_.feature_channels())
        else:
            chosen = self.classifier_.describe()
        return {
            "method": str(self.method_),
            "classes": self.classes_.tolist(),
            "clips_per_class": self.clip_counts_.tolist(),
            "still_classes": self.still_classes_,
            "clip_seconds": self.clip_seconds_,
            "feature_version": self.features_.version,
            "feature_settings": self.features_.settings(),
            "feature_count": self.features_.feature_count(),
            "seed": int(self.seed),
            **chosen,
        }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as one file. An existing file is replaced only by a whole new one."""
        header = self.describe()
        parts = {"features": self.features_.to_arrays(), "classifier": self.classifier_.to_arrays()}
        write_model(path, header, nested(parts))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open a saved model. No code in the file is run, and damage raises `ModelError`."""
        try:
            return cls._restore(*read_model(path))
        except ModelError as error:
            raise ModelError(f"{os.fspath(path)}: {error}") from error
        except MemoryError as error:
            raise ModelError(
                f"{os.fspath(path)}: there is not enough memory to open the model"
            ) from error
        except (KeyError, TypeError, ValueError, OverflowError, DatasetError) as error:
            raise ModelError(
                f"{os.fspath(path)}: the model is damaged or from a newer release: {error}"
            ) from error

    @classmethod
    def _restore(cls, header: dict[str, Any], arrays: Arrays) -> Self:
        method = Method.parse(header["method"])
        model = cls(str(method), settings=header["feature_settings"], seed=int(header["seed"]))
        model.method_, model.features_ = method, model._new_features()
        if header["feature_version"] != model.features_.version:
            raise ModelError(
                f"the model needs version {header['feature_version']!r} of its features and this "
                f"release computes version {model.features_.version}: upgrade kinetrace"
            )
        count = len(header["classes"])
        model.classes_, numbers = _encode("classes", header["classes"], count)
        if count < 2 or numbers.tolist() != list(range(count)):
            raise ValueError("its classes are not a sorted list of distinct labels")
        model.clip_counts_ = np.array(header["clips_per_class"], np.intp).reshape(count)
        model.still_classes_ = header.get("still_classes", [])
        if model.still_classes_ != [c for c in header["classes"] if c in model.still_classes_]:
            raise ValueError("its still classes are not among its classes")
        model.clip_seconds_ = header.get("clip_seconds")
        if model.clip_seconds_ is not None:
            check_number("clip_seconds", model.clip_seconds_, 0, 1e9)
        model.features_.restore(within(arrays, "features"))
        learned = within(arrays, "classifier")
        if isinstance(model.features_, SequenceFeatures):
            model.classifier_ = network = _network_type().restore(
                method.classifier_name, header, learned, model.features_.layout(), count
            )
            model.settings = {**header["feature_settings"], **network.plan.settings()}
        else:
            model.classifier_ = method.classifier.from_arrays(
                learned, features=model.features_.feature_count(), classes=count
            )
        return model

    def _batches(self, videos: Videos) -> Iterator[list[Record]]:
        features, videos = self._fitted_features(), as_batch(videos)
        for start in range(0, len(videos), _BATCH):
            yield features.records(videos[start : start + _BATCH])

    def _judge(self, records: list[Record]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each clip's probabilities and familiarity."""
        jobs = job_count(self.jobs)
        if not isinstance(self.classifier_, Classifier):
            clips = self.features_.clips(records)
            scores = self.classifier_.probabilities(clips, jobs=jobs, device=self.device)
            return scores, np.full(len(records), np.inf)
        matrix = self.features_.transform(records)
        with _thread_pools().limit(limits=jobs):
            return self.classifier_.probabilities(matrix), self.classifier_.familiarity(matrix)

    def _prediction(
        self, probabilities: NDArray[np.float64], familiarity: float, moves: bool
    ) -> Prediction:
        nearest, score = self.classes_[probabilities.argmax()].item(), float(probabilities.max())
        cause = None
        if moves:
            cause = "unfamiliar" if familiarity < 0 else None
        elif nearest in self.still_classes_:
            familiarity = max(familiarity, 0.0)
        else:
            cause, score = "still", 0.0
        label = UNKNOWN if cause else nearest
        return Prediction(label, score, nearest, probabilities, familiarity, moves, cause)

    def _find_movement(self, records: Sequence[Record]) -> list[bool]:
        return find_movement(records, jobs=self.jobs, cache=self.cache, cluster=self.cluster)

    def _mostly_still(self, records: Sequence[Record], numbers: NDArray[np.intp]) -> list[int]:
        """The classes in at least half of whose clips nothing moves."""
        classes = range(numbers.max() + 1)
        rows = np.concatenate(
            [_spread_over(np.flatnonzero(numbers == number), _STILL_SAMPLE) for number in classes]
        )
        moves = self._find_movement([records[row] for row in rows])
        moving = np.bincount(numbers[rows], moves) / np.bincount(numbers[rows])
        return [number for number in classes if moving[number] <= 0.5]

    def _new_features(self) -> Features:
        """Raises for any bad parameter, so that no video is read in vain."""
        method = Method.parse(self.method)
        features = method.features()
        settings, known = dict(self.settings or {}), features.setting_names()
        for_network = SETTING_NAMES if method.is_network else ()
        known += for_network
        seed = check_integer("seed", self.seed, 0, 2**32 - 1)
        if "seed" in known:
            settings.setdefault("seed", seed)
        if unknown := settings.keys() - known:
            raise InputError(
                f"{self.method} has no setting {min(unknown)!r}; it has {', '.join(known)}"
            )
        settings = {name: value for name, value in settings.items() if name not in for_network}
        self._equip(features.set_params(**settings))
        features.check_settings()
        self._check_device(method)
        if isinstance(features, SequenceFeatures):
            _network_type().check(self._plan(features, classes=2, clips=0))
        return features

    def _plan(self, features: SequenceFeatures, classes: int, clips: int) -> Plan:
        chosen = Settings(**{k: v for k, v in (self.settings or {}).items() if k in SETTING_NAMES})
        network = Method.parse(self.method).classifier_name
        return make_plan(network, chosen, features.layout(), classes, clips)

    def _check_device(self, method: Method) -> None:
        check_device(self.device)
        if method.is_network:
            require_extra("torch", "torch", "safetensors")
            from kinetrace.neural.runtime import choose_device

            choose_device(self.device)

    def _fitted_features(self) -> Features:
        check_is_fitted(self)
        self._check_device(self.method_)
        self._equip(self.features_)
        return self.features_

    def _equip(self, features: Features) -> None:
        names = features.get_params().keys() & RESOURCES
        features.set_params(**{name: getattr(self, name) for name in names})


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the libraries takes longer than classifying a clip."""
    return ThreadpoolController()


def _spread_over(rows: NDArray[np.intp], most: int) -> NDArray[np.intp]:
    return rows[np.linspace(0, len(rows) - 1, min(most, len(rows))).round().astype(np.intp)]


def _median_seconds(features: Features, records: Sequence[Record]) -> float | None:
    rows = _spread_over(np.arange(len(records)), _TIMED_CLIPS)
    seconds = [length for row in rows if (length := features.seconds(records[row]))]
    return round(float(np.median(seconds)), 3) if seconds else None


def _no_class(classes: NDArray[Any]) -> NDArray[Any]:
    if classes.dtype.kind == "U":
        return np.array(UNKNOWN)
    return np.array(classes[0].item() - 1 if -1 in classes.tolist() else -1)


def _network_type() -> "type[Network]":
    from kinetrace.neural.network import Network

    return Network


def _encode(what: str, values: Iterable[Any], count: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The distinct values in order, and each value's place among them."""
    items = [values] if isinstance(values, str) else list(values)
    if len(items) != count:
        raise DatasetError(f"got {count} videos and {len(items)} {what}")
    array = np.array(items) if all(np.isscalar(item) for item in items) else np.array(None)
    texts = array.dtype.kind == "U" and all(isinstance(item, str) for item in items)
    if not texts and not (array.dtype.kind in "biuf" and np.isfinite(array).all()):
        raise DatasetError(f"{what} must be all text or all numbers, with none missing")
    return np.unique(array, return_inverse=True)
