"""Method names: `FEATURES[:CLASSIFIER]`."""

from dataclasses import dataclass
from typing import Self

from kinetrace.classifiers import CLASSIFIERS, Classifier
from kinetrace.errors import InputError
from kinetrace.features import FEATURES, SEQUENCES, Features
from kinetrace.neural.recipes import NETWORKS

DEFAULT_METHOD = "motion"


def _classifiers(name: str) -> list[str]:
    """Those that suit the features of this name, the default first."""
    kinds = [table[name] for table in (FEATURES, SEQUENCES) if name in table]
    return [classifier for kind in kinds for classifier in kind.classifiers]


def method_names() -> list[str]:
    """Every method, with the classifier left out where it is the features' default."""
    return [
        f"{name}:{classifier}" if rank else name
        for name in FEATURES | SEQUENCES
        for rank, classifier in enumerate(_classifiers(name))
    ]


@dataclass(frozen=True)
class Method:
    features_name: str
    classifier_name: str

    @classmethod
    def parse(cls, text: object) -> Self:
        name, _, classifier = str(text).strip().lower().partition(":")
        suited = _classifiers(name)
        if not suited or classifier not in ("", *suited):
            raise InputError(
                f"unknown method {text!r}; the methods are {', '.join(method_names())}"
            )
        return cls(name, classifier or suited[0])

    @property
    def is_network(self) -> bool:
        return self.classifier_name in NETWORKS

    @property
    def features(self) -> type[Features]:
        return (SEQUENCES if self.is_network else FEATURES)[self.features_name]

    @property
    def classifier(self) -> type[Classifier]:
        return CLASSIFIERS[self.classifier_name]

    def __str__(self) -> str:
        return f"{self.features_name}:{self.classifier_name}"
