"""Opening a saved model, and checking all that its file says."""

import os
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from kinetrace.checks import check_number
from kinetrace.errors import DatasetError, ModelError, is_misplaced_url, redact
from kinetrace.features import SequenceFeatures
from kinetrace.methods import Method
from kinetrace.recognizer.labels import encode
from kinetrace.recognizer.parameters import network_type, new_features
from kinetrace.storage import Arrays, read_model, within

if TYPE_CHECKING:
    from kinetrace.recognizer.estimator import Recognizer

Model = TypeVar("Model", bound="Recognizer")


def load_model(cls: type[Model], path: str | os.PathLike[str]) -> Model:
    if is_misplaced_url(path):
        raise ModelError(f"{redact(os.fspath(path))}: a model is opened from a file, not a URL")
    try:
        return _restore(cls, *read_model(path))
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


def _restore(cls: type[Model], header: dict[str, Any], arrays: Arrays) -> Model:
    method = Method.parse(header["method"])
    model = cls(str(method), settings=header["feature_settings"], seed=int(header["seed"]))
    model.method_, model.features_ = method, new_features(model)
    if header["feature_version"] != model.features_.version:
        raise ModelError(
            f"the model needs version {header['feature_version']!r} of its features and this "
            f"release computes version {model.features_.version}: upgrade kinetrace"
        )
    count = len(header["classes"])
    model.classes_, numbers = encode("classes", header["classes"], count)
    if count < 2 or numbers.tolist() != list(range(count)):
        raise ValueError("its classes are not a sorted list of distinct labels")
    model.clip_counts_ = np.array(header["clips_per_class"], np.intp).reshape(count)
    model.still_classes_ = header.get("still_classes", [])
    if model.still_classes_ != [c for c in header["classes"] if c in model.still_classes_]:
        raise ValueError("its still classes are not among its classes")
    model.clip_seconds_ = header.get("clip_seconds")
    if model.clip_seconds_ is not None:
        check_number("clip_seconds", model.clip_seconds_, 0, 1e9)
    # A file that does not say is taken to have been trained at its working rate.
    working = getattr(model.features_, "fps", None)
    model.clip_fps_ = None
    if rates := header.get("clip_fps", working and (working, working)):
        low, high = (check_number("clip_fps", rate, 1e-3, 1e3) for rate in rates)
        model.clip_fps_ = low, high
    model.features_.restore(within(arrays, "features"))
    learned = within(arrays, "classifier")
    if isinstance(model.features_, SequenceFeatures):
        model.classifier_ = network = network_type().restore(
            method.classifier_name, header, learned, model.features_.layout(), count
        )
        model.settings = {**header["feature_settings"], **network.plan.settings()}
    else:
        model.classifier_ = method.classifier.from_arrays(
            learned, features=model.features_.feature_count(), classes=count
        )
    return model
