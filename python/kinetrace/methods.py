"""Method names: `FEATURES[:CLASSIFIER]`."""

from dataclasses import dataclass
from typing import Self

from kinetrace.classifiers import CLASSIFIERS, Classifier
from kinetrace.errors import InputError
from kinetrace.features import FEATURES, VideoTransformer

DEFAULT_METHOD = "motion"


def method_names() -> list[str]:
    """Every method, with the classifier left out where it is the features' default."""
    return [
        f"{name}:{classifier}" if rank else name
        for name, features in FEATURES.items()
        for rank, classifier in enumerate(features.classifiers)
    ]


@dataclass(frozen=True)
class Method:
    features_name: str
    classifier_name: str

    @classmethod
    def parse(cls, text: object) -> Self:
        name, _, classifier = str(text).strip().lower().partition(":")
        features = FEATURES.get(name)
        if features is None or classifier not in ("", *features.classifiers):
            raise InputError(
                f"unknown method {text!r}; the methods are {', '.join(method_names())}"
            )
        return cls(name, classifier or features.classifiers[0])

    @property
    def features(self) -> type[VideoTransformer]:
        return FEATURES[self.features_name]

    @property
    def classifier(self) -> type[Classifier]:
        return CLASSIFIERS[self.classifier_name]

    def __str__(self) -> str:
        return f"{self.features_name}:{self.classifier_name}"
