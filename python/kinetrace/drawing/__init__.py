"""Pictures of what a model sees, as Pillow images."""

from kinetrace.drawing.arrows import draw_motion
from kinetrace.drawing.blocks import draw_blocks
from kinetrace.drawing.canvas import draw_frame
from kinetrace.drawing.masks import draw_growth, draw_mask
from kinetrace.drawing.panels import PANELS
from kinetrace.drawing.save import save_panels
from kinetrace.drawing.show import contact_sheet, iter_panels

__all__ = [
    "PANELS",
    "contact_sheet",
    "draw_blocks",
    "draw_frame",
    "draw_growth",
    "draw_mask",
    "draw_motion",
    "iter_panels",
    "save_panels",
]
