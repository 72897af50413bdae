"""Extraction on Dask distributed. `client` imports Dask, and is imported only when it is used."""

from collections.abc import Generator, Sequence
from contextlib import closing
from importlib.util import find_spec
from typing import Any, Protocol

from kinetrace.errors import MissingExtraError
from kinetrace.extraction.cluster.worker import ClusterError
from kinetrace.extraction.tasks import Outcome, Task

__all__ = ["ClusterError", "ClusterSetting", "address_of", "check_cluster", "map_on_cluster"]


class DaskClient(Protocol):
    @property
    def scheduler(self) -> Any: ...


ClusterSetting = str | DaskClient | None
"""A scheduler's address, a `distributed.Client`, or None for this machine alone."""


def check_cluster(cluster: ClusterSetting) -> None:
    """Raise now unless the scheduler answers, and has workers with this version of kinetrace."""
    if cluster is not None:
        list(map_on_cluster([], cluster))


def map_on_cluster(tasks: Sequence[Task], cluster: str | DaskClient) -> Generator[Outcome]:
    """Yield each task's outcome, in order. Every task must have its key."""
    if find_spec("distributed") is None:
        raise MissingExtraError("a cluster needs Dask: pip install 'kinetrace[cluster]'")
    from kinetrace.extraction.cluster.client import Session

    with closing(Session(cluster)) as session:
        session.check()
        yield from session.map(tasks)


def address_of(cluster: ClusterSetting) -> ClusterSetting:
    """The same in a form that can be pickled. A client that has been closed gives None."""
    if cluster is None or not hasattr(cluster, "scheduler"):
        return cluster
    return getattr(cluster.scheduler, "address", None)
