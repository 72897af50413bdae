"""Where networks run, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_info


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def threads_as_blas() -> Iterator[None]:
    """Holds torch to BLAS's thread limit. `threadpool_limits` misses a torch loaded after it."""
    before = torch.get_num_threads()
    limits = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    torch.set_num_threads(min([before, *limits]))
    try:
        yield
    finally:
        torch.set_num_threads(before)
