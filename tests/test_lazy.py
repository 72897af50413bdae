import multiprocessing
import threading

import pytest

from kinetrace.video.footage import Frame
from kinetrace.video.views import View


def view(convert):
    return View(Frame(0, None, (64, 64), None, convert), 0, [])


def test_a_frame_is_converted_once():
    shown = view(lambda *_: object())
    assert shown.grey is shown.grey


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_can_scan_while_a_thread_of_its_parent_converts_a_frame():
    inside, forked = threading.Event(), threading.Event()
    slow = view(lambda *_: inside.set() or forked.wait())
    threading.Thread(target=lambda: slow.grey).start()
    assert inside.wait(30)
    child = multiprocessing.get_context("fork").Process(target=lambda: view(lambda *_: 0).grey)
    child.start()
    forked.set()
    child.join(30)
    child.kill()
    assert child.exitcode == 0
