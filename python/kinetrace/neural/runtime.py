"""Where networks run, and on how many threads."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_info

from kinetrace.errors import InputError
from kinetrace.neural.forks import usable_threads

_USE_LESS = "lower the setting batch_size, width, frames or side"


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def threads_as_blas() -> Iterator[None]:
    """Holds torch to BLAS's thread limit. `threadpool_limits` misses a torch loaded after it."""
    before = torch.get_num_threads()
    limits = [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]
    torch.set_num_threads(usable_threads(min([before, *limits])))
    try:
        yield
    finally:
        torch.set_num_threads(before)


def choose_device(name: str) -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise InputError("the device is cuda, but torch finds no CUDA GPU here: use cpu or auto")
    return torch.device(best_device() if name == "auto" else name)


@contextmanager
def running(threads: int) -> Iterator[None]:
    """Holds torch to `threads`, and turns a lack of memory into an error that says what to do."""
    before = torch.get_num_threads()
    torch.set_num_threads(usable_threads(threads))
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"the GPU ran out of memory: {_USE_LESS}") from error
    except RuntimeError as error:
        # On the CPU, torch has no error type of its own for this.
        if "DefaultCPUAllocator" not in str(error):
            raise
        raise InputError(f"the network ran out of memory: {_USE_LESS}") from error
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Seeds torch for the block, and leaves the caller's random state as it was."""
    on_gpu = device.type == "cuda"
    with torch.random.fork_rng([torch.cuda.current_device()] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            torch.cuda.manual_seed(seed)
        yield
