"""Features and a classifier as one estimator that goes from videos to labels."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController, threadpool_limits

from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.errors import DatasetError, KinetraceError
from kinetrace.extraction import CacheSetting, ClusterSetting, Record, as_batch, job_count
from kinetrace.extraction.batch import open_cache
from kinetrace.extraction.movement import find_movement
from kinetrace.features import Features, SequenceFeatures, Videos
from kinetrace.features.base import ClusterEstimator
from kinetrace.methods import DEFAULT_METHOD, Method
from kinetrace.recognizer.labels import encode, no_class
from kinetrace.recognizer.model import Model
from kinetrace.recognizer.parameters import (
    fitted_features,
    network_plan,
    network_type,
    new_features,
)
from kinetrace.recognizer.restoring import load_model
from kinetrace.recognizer.sampling import doublings_outside, median_seconds, rate_range
from kinetrace.recognizer.stillness import mostly_still, prediction_for
from kinetrace.results import Prediction
from kinetrace.storage import nested, write_model

if TYPE_CHECKING:
    from kinetrace.neural.network import Network

_BATCH = 1024  # videos whose features are held at once while predicting


class Recognizer(ClassifierMixin, ClusterEstimator):  # type: ignore[misc]
    """Names the action in a video. It is a scikit-learn classifier whose samples are videos.

    Every method that takes videos also takes `fps`, the rate of the arrays and folders of images
    among them. It is 25 unless given. A `Clip` or an `ArrayClip` can carry a rate of its own.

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
    clip_fps_: tuple[float, float] | None
    """The lowest and highest usual frame rates of the training clips, as the model saw them."""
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

    @property
    def model_(self) -> Model:
        """The trained model, with the present settings of `features_` and the present device."""
        fitted_features(self)
        return Model(self)

    def extract(
        self,
        videos: Videos,
        *,
        fps: float | None = None,
        progress: Callable[[], object] | None = None,
    ) -> list[Record | KinetraceError]:
        """Do each video's slow work, and give its record or its error.

        `fit` and `predict` take records in place of videos. `progress` is called once a video.
        """
        features = fitted_features(self) if hasattr(self, "features_") else new_features(self)
        results = []
        for result in features.extract(as_batch(videos, fps)):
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
        fps: float | None = None,
        progress: Callable[[str, int], Callable[[], object]] | None = None,
    ) -> Self:
        """Learn from videos and their labels.

        `groups` names each video's person or source. Training keeps those apart when it holds
        clips out to tune itself. A network calls `progress` with a stage's name and its number of
        epochs, and calls what that returns after each one.
        """
        method, features = Method.parse(self.method), new_features(self)
        videos = as_batch(videos, fps)
        classes, numbers = encode("labels", labels, len(videos))
        if len(classes) < 2:
            found = f"every clip is {classes[0].item()!r}" if len(classes) else "there are no clips"
            raise DatasetError(f"training needs at least two classes, and {found}")
        _, group_numbers = encode(
            "groups", range(len(videos)) if groups is None else groups, len(videos)
        )
        records = features.records(videos)
        jobs = job_count(self.jobs)
        if isinstance(features, SequenceFeatures):
            plan = network_plan(self, features, len(classes), len(videos))
            self.classifier_ = network_type().train(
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
        self.clip_seconds_ = median_seconds(features, records)
        self.clip_fps_ = rate_range(records)
        self.still_classes_ = classes[mostly_still(records, numbers, self._find_movement)].tolist()
        return self

    def recognize(self, videos: Videos, *, fps: float | None = None) -> list[Prediction]:
        """Name each video's action, or say that nothing moves or that it is like no class."""
        predictions: list[Prediction] = []
        for records in self._batches(videos, fps):
            probabilities, familiarity = self._judge(records)
            apart = np.array([doublings_outside(self.clip_fps_, record) for record in records])
            familiarity += self.features_.rate_allowance * apart
            moves = self._find_movement(records)
            verdict = partial(prediction_for, self.classes_, self.still_classes_)
            predictions += map(verdict, probabilities, familiarity.tolist(), moves)
        return predictions

    def predict_proba(self, videos: Videos, *, fps: float | None = None) -> NDArray[np.float64]:
        """(videos, classes), in the order of `classes_`."""
        scores = [self._judge(records)[0] for records in self._batches(videos, fps)]
        return np.concatenate([np.empty((0, len(self.classes_))), *scores])

    def predict(self, videos: Videos, *, fps: float | None = None) -> NDArray[Any]:
        """The most probable classes. A clip in which nothing moves is "unknown", or among numbers
        -1, or if that is a class one less than the least."""
        predictions = self.recognize(videos, fps=fps)
        labels = self.classes_[[prediction.probabilities.argmax() for prediction in predictions]]
        still = [prediction.cause == "still" for prediction in predictions]
        return np.where(still, no_class(self.classes_), labels) if any(still) else labels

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
            "clip_fps": self.clip_fps_ and list(self.clip_fps_),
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
        return load_model(cls, path)

    def _batches(self, videos: Videos, fps: float | None) -> Iterator[list[Record]]:
        features, videos = fitted_features(self), as_batch(videos, fps)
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

    def _find_movement(self, records: Sequence[Record]) -> list[bool]:
        return find_movement(records, jobs=self.jobs, cache=self.cache, cluster=self.cluster)


@cache
def _thread_pools() -> ThreadpoolController:
    """Finding the libraries takes longer than classifying a clip."""
    return ThreadpoolController()
