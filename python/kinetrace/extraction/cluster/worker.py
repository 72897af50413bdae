"""What runs on a cluster's workers. They use no cache: each result goes back to the caller."""

import socket
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from kinetrace._version import __version__
from kinetrace.errors import KinetraceError
from kinetrace.extraction.keys import KeyMaker
from kinetrace.extraction.tasks import Outcome, Task
from kinetrace.measures.base import Extractor
from kinetrace.video.clip import as_clip, frames_of

_SAME_FILES = "workers need the same files at the same paths"


class ClusterError(KinetraceError):
    """A cluster cannot be reached, has no workers, or has other files or another kinetrace."""


def check_version(where: str, theirs: object, ours: str) -> None:
    if theirs != ours:
        raise ClusterError(f"{where} has kinetrace {theirs}, and needs {ours} like this machine")


@dataclass(frozen=True, eq=False)
class Errand:
    """A task, with what a worker needs to be sure that it has the caller's file and code."""

    task: Task
    folder: Path
    """The caller's working directory."""
    version: str
    batch: str

    def run(self) -> Outcome:
        task, where = self.task, f"the worker on {socket.gethostname()}"
        check_version(where, __version__, self.version)  # It may have joined since the start.
        if frames_of(task.video) is not None:
            return task.run()
        given = as_clip(task.video)
        clip = replace(given, path=self.folder / given.path)
        key = _key_maker(task.extractor, self.batch)(clip)
        if key != task.key:
            fault = "has a different file at" if key else "cannot read"
            return ClusterError(f"{given}: {where} {fault} {clip.path}; {_SAME_FILES}")
        outcome = replace(task, video=clip).run()
        if isinstance(outcome, KinetraceError):
            return type(outcome)(str(outcome).replace(str(clip.path), str(given.path), 1))
        return outcome


@lru_cache(maxsize=8)
def _key_maker(extractor: Extractor, batch: str) -> KeyMaker:
    """One a batch, so that a recording is read once for all of its stretches."""
    return KeyMaker(extractor)
