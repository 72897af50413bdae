"""Pictures of what a model sees, as Pillow images."""

from kinetrace.drawing.panels import PANELS
from kinetrace.drawing.pictures import draw_blocks, draw_frame, draw_growth, draw_mask, draw_motion
from kinetrace.drawing.show import (
    contact_sheet,
    iter_panels,
    iter_scan,
    save_panels,
    save_scan,
    scan_sheet,
)

__all__ = [
    "PANELS",
    "contact_sheet",
    "draw_blocks",
    "draw_frame",
    "draw_growth",
    "draw_mask",
    "draw_motion",
    "iter_panels",
    "iter_scan",
    "save_panels",
    "save_scan",
    "scan_sheet",
]
