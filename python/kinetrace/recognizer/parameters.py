"""From a recognizer's parameters to its features and its network's plan, all checked."""

from typing import TYPE_CHECKING

from sklearn.utils.validation import check_is_fitted

from kinetrace.checks import check_device, check_integer
from kinetrace.errors import InputError
from kinetrace.features import Features, SequenceFeatures
from kinetrace.features.base import RESOURCES
from kinetrace.methods import Method
from kinetrace.neural.extras import require_extra
from kinetrace.neural.recipes import SETTING_NAMES, Plan, Settings, make_plan

if TYPE_CHECKING:
    from kinetrace.neural.network import Network
    from kinetrace.recognizer.estimator import Recognizer


def new_features(model: "Recognizer") -> Features:
    """Raises for any bad parameter, so that no video is read in vain."""
    method = Method.parse(model.method)
    features = method.features()
    settings, known = dict(model.settings or {}), features.setting_names()
    for_network = SETTING_NAMES if method.is_network else ()
    known += for_network
    seed = check_integer("seed", model.seed, 0, 2**32 - 1)
    if "seed" in known:
        settings.setdefault("seed", seed)
    if unknown := settings.keys() - known:
        raise InputError(
            f"{model.method} has no setting {min(unknown)!r}; it has {', '.join(known)}"
        )
    settings = {name: value for name, value in settings.items() if name not in for_network}
    _equip(model, features.set_params(**settings))
    features.check_settings()
    _check_device(model, method)
    if isinstance(features, SequenceFeatures):
        network_type().check(network_plan(model, features, classes=2, clips=0))
    return features


def fitted_features(model: "Recognizer") -> Features:
    check_is_fitted(model)
    _check_device(model, model.method_)
    _equip(model, model.features_)
    return model.features_


def network_plan(model: "Recognizer", features: SequenceFeatures, classes: int, clips: int) -> Plan:
    chosen = Settings(**{k: v for k, v in (model.settings or {}).items() if k in SETTING_NAMES})
    network = Method.parse(model.method).classifier_name
    return make_plan(network, chosen, features.layout(), classes, clips)


def network_type() -> "type[Network]":
    from kinetrace.neural.network import Network

    return Network


def _check_device(model: "Recognizer", method: Method) -> None:
    check_device(model.device)
    if method.is_network:
        require_extra("torch", "torch", "safetensors")
        from kinetrace.neural.runtime import choose_device

        choose_device(model.device)


def _equip(model: "Recognizer", features: Features) -> None:
    names = features.get_params().keys() & RESOURCES
    features.set_params(**{name: getattr(model, name) for name in names})
