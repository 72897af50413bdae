"""Features and a classifier as one estimator that goes from videos to labels."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from kinetrace.checks import check_integer
from kinetrace.classifiers.base import Classifier, TrainingSet
from kinetrace.errors import DatasetError, InputError, KinetraceError, ModelError
from kinetrace.extraction import CacheSetting, Record, as_batch, job_count
from kinetrace.features import Videos, VideoTransformer
from kinetrace.methods import DEFAULT_METHOD, Method, method_names
from kinetrace.storage import Arrays, nested, read_model, within, write_model

__all__ = ["DEFAULT_METHOD", "Recognizer", "method_names"]

_BATCH = 1024  # videos whose features are held at once while predicting


class Recognizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Names the action in a video. It is a scikit-learn classifier whose samples are videos.

    Args:
        method: `FEATURES[:CLASSIFIER]`, such as "hevc" or "growth:forest".
        settings: parameters for the features' transformer, such as `{"qp": 27}`.
        jobs: how many cores to use. None is all of them.
        seed: for the random choices in training.
        cache: True for the user's feature cache, False for none, or a folder.
    """

    method_: Method
    features_: VideoTransformer
    classifier_: Classifier
    classes_: NDArray[Any]
    clip_counts_: NDArray[np.intp]

    def __init__(
        self,
        method: str = DEFAULT_METHOD,
        *,
        settings: Mapping[str, Any] | None = None,
        jobs: int | None = None,
        seed: int = 0,
        cache: CacheSetting = True,
    ) -> None:
        self.method = method
        self.settings = settings
        self.jobs = jobs
        self.seed = seed
        self.cache = cache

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
        self, videos: Videos, labels: Iterable[Any], groups: Iterable[Any] | None = None
    ) -> Self:
        """Learn from videos and their labels.

        `groups` names each video's person or source. Training keeps those apart when it holds
        clips out to tune itself.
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
        with threadpool_limits(jobs):
            matrix = features.fit_transform(records)
            data = TrainingSet(matrix, numbers, group_numbers, features.feature_channels())
            self.classifier_ = method.classifier.train(data, seed=self.seed, jobs=jobs)
        self.method_, self.features_, self.classes_ = method, features, classes
        self.clip_counts_ = np.bincount(numbers)
        return self

    def predict_proba(self, videos: Videos) -> NDArray[np.float64]:
        """(videos, classes), in the order of `classes_`."""
        features, videos = self._fitted_features(), as_batch(videos)
        scores = [np.empty((0, len(self.classes_)))]
        for start in range(0, len(videos), _BATCH):
            matrix = features.transform(videos[start : start + _BATCH])
            with threadpool_limits(job_count(self.jobs)):
                scores.append(self.classifier_.probabilities(matrix))
        return np.concatenate(scores)

    def predict(self, videos: Videos) -> NDArray[Any]:
        best = self.predict_proba(videos).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def describe(self) -> dict[str, Any]:
        """What the trained model holds, as plain values."""
        check_is_fitted(self)
        return {
            "method": str(self.method_),
            "classes": self.classes_.tolist(),
            "clips_per_class": self.clip_counts_.tolist(),
            "feature_version": self.features_.version,
            "feature_settings": self.features_.settings(),
            "feature_count": self.features_.feature_count(),
            "seed": int(self.seed),
            **self.classifier_.describe(self.features_.feature_channels()),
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
        model.features_.restore(within(arrays, "features"))
        model.classifier_ = method.classifier.from_arrays(
            within(arrays, "classifier"), features=model.features_.feature_count(), classes=count
        )
        return model

    def _new_features(self) -> VideoTransformer:
        features = Method.parse(self.method).features()
        settings, known = dict(self.settings or {}), features.setting_names()
        seed = check_integer("seed", self.seed, 0, 2**32 - 1)
        if "seed" in known:
            settings.setdefault("seed", seed)
        if unknown := settings.keys() - known:
            raise InputError(
                f"{self.method} has no setting {min(unknown)!r}; it has {', '.join(known)}"
            )
        features.set_params(**settings, jobs=self.jobs, cache=self.cache)
        features.check_settings()
        return features

    def _fitted_features(self) -> VideoTransformer:
        check_is_fitted(self)
        self.features_.set_params(jobs=self.jobs, cache=self.cache)
        return self.features_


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
