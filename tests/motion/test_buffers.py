"""Large results reuse memory, but never memory that is still in use."""

import numpy as np

from kinetrace import growth_patterns
from kinetrace.motion.buffers import MIN_RECYCLED


def test_a_view_keeps_its_result_and_reused_memory_is_overwritten():
    background = np.zeros((1024, 1024), np.uint8)
    still = np.broadcast_to(background, (MIN_RECYCLED // background.size + 1, 1024, 1024))
    blinking = still.copy()
    blinking[1::2] = 255
    view = growth_patterns(blinking, background=background)[::2]
    assert not growth_patterns(still, background=background).any()
    assert view.all()
    del view
    assert not growth_patterns(still, background=background).any()
