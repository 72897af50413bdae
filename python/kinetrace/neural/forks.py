"""Whether torch may use threads in this process. Importing this does not load torch."""

import os
import sys

_forked_after_torch = False


def usable_threads(wanted: int) -> int:
    """A fork inherits OpenMP's pool without its threads, and would wait for them for ever."""
    return 1 if _forked_after_torch else wanted


def _note_fork() -> None:
    global _forked_after_torch
    _forked_after_torch = "torch" in sys.modules


os.register_at_fork(after_in_child=_note_fork)
