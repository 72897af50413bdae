"""The errors that are the input's fault. Each message is one line that names the cause."""


class KinetraceError(Exception):
    """The base of every error that is the input's fault."""


class InputError(KinetraceError, ValueError):
    """An argument has the wrong value or shape."""


class DtypeError(InputError, TypeError):
    """An argument has the wrong type. Arrays are never cast silently."""


class VideoError(KinetraceError):
    """A video is missing, empty, damaged, too short, too large, or not a video."""


class DatasetError(KinetraceError):
    """A dataset, its groups or its splits cannot be used."""


class ModelError(KinetraceError):
    """A model file is missing, damaged, or from a newer release."""


class OutputError(KinetraceError):
    """A result cannot be written where it was asked for."""


class MissingExtraError(KinetraceError, ImportError):
    """An optional part of kinetrace is used, and its packages are not installed."""


class DamagedVideoWarning(UserWarning):
    """Only the good frames of a damaged file were read. The result's `losses` say more."""
