"""The columns by which a row names its subject, and the regions that are left out of it."""

import re

from kinetrace.datasets.columns import BOX_ROLES, Roles
from kinetrace.datasets.table import Row, Table
from kinetrace.results import Box
from kinetrace.video.regions import Region, box_text, checked_box

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?(?= ?(px)?$)", re.IGNORECASE)
_EITHER = re.compile(r"[1-9]([.,])\d{3}")  # a few pixels, or some thousands
_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
_SEPARATORS = re.compile(r"[\s,;|()\[\]]+")
_SIZES, _CORNERS = ("x", "y", "width", "height"), ("x", "y", "right", "bottom")


def settle_box_roles(table: Table, chosen: Roles) -> None:
    """Keeps one form of box, and takes their roles from columns that only have such a heading.

    A `width` and a `height` are often those of the video, and `ignore` may be a flag. Raises
    `ValueError` for a box that lacks a column.
    """
    roles = table.roles
    for role in ("box", "ignore"):
        if roles[role] and role not in chosen:
            filled = list(filter(None, table.column(roles[role][0])))
            if filled and not any(len(re.findall(r"\d+", cell)) > 2 for cell in filled):
                roles[role] = []
    named = chosen.keys() & set(BOX_ROLES)
    if named and "box" in chosen:
        raise ValueError("a box is either one column or four, and not both")
    # Beside two corners, as in tables made from Pascal VOC, the sizes are the picture's.
    form = max(
        _CORNERS, _SIZES, key=lambda f: (len(named & set(f)), sum(bool(roles[r]) for r in f))
    )
    found = [role for role in form if roles[role]]
    if not named and (roles["box"] or len(found) < 3):
        found = []
    elif lacking := [role for role in form if role not in found]:
        unused = ",".join(f"unused={roles[role][0]}" for role in found)
        raise ValueError(
            f"no column holds the box's {' and '.join(lacking)}; pass "
            f"--columns {lacking[0]}=HEADING, or for no box --columns '{unused}'"
        )
    else:
        roles["box"] = []
    roles |= {role: [] for role in BOX_ROLES if role not in found}
    if not roles["box"] and not found and "box_time" not in chosen:
        roles["box_time"] = []


class Boxes:
    """Reads each of a table's boxes in the light of the others."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._roles = _CORNERS if table.roles["right"] else _SIZES
        numbers = (_NUMBER.match(cell) for row in table.rows for cell in self._cells(row))
        clear = "".join(n[0] for n in numbers if n and not _EITHER.fullmatch(n[0]))
        self._decimal_marks = {mark for mark in ".," if mark in clear}

    def box(self, row: Row) -> Box | None:
        """None if its cells are empty. Raises `ValueError`."""
        if not any(cells := self._cells(row)):
            return None
        if len(cells) != 4:
            raise ValueError(
                f"the box '{self._table.cell(row, 'box')}' is not four numbers: "
                "x, y, width and height"
            )
        x, y, across, down = map(self._pixels, cells, self._roles)
        if self._roles is _SIZES:
            return checked_box((x, y, across, down))
        if across <= x or down <= y:
            raise ValueError(
                f"the box's second corner, {cells[2]},{cells[3]}, is not right of and below its "
                f"first, {cells[0]},{cells[1]}; if those are its sizes, call them width and height"
            )
        return checked_box((x, y, round(across - x, 9), round(down - y, 9)))

    def _cells(self, row: Row) -> list[str]:
        if not self._table.roles["box"]:
            cells = [self._table.cell(row, role) for role in self._roles]
            return [_THOUSANDS.sub("", cell).replace("\u2212", "-") for cell in cells]
        cell = self._table.cell(row, "box")
        if len(cells := _fields(cell)) == 4:
            return cells
        # Beside another separator, commas are decimal.
        return re.findall(r"[^\s;|()\[\]]+", cell.replace(", ", " "))

    def _pixels(self, cell: str, role: str) -> float:
        if not cell:
            raise ValueError(f"the box has no {role}; fill it in, or empty the box's other cells")
        if not (number := _NUMBER.match(cell)):
            raise ValueError(f"the box's {role}, '{cell}', is not a number of pixels")
        less = number[0].replace(",", ".")
        if (either := _EITHER.fullmatch(number[0])) and either[1] not in self._decimal_marks:
            more = less.replace(".", "")
            raise ValueError(
                f"the box's {role}, '{cell}', may be {less} or {more}; write {less}0 or {more}"
            )
        return float(less)


def refuse_corners(box: Box, size: tuple[int, int]) -> None:
    """Detectors also list a box as two corners. Raises `ValueError` if only those would fit."""
    axes = (box.x, box.width, size[1]), (box.y, box.height, size[0])
    if all(first < second <= side for first, second, side in axes) and any(
        first + 0.75 * second > side for first, second, side in axes
    ):
        raise ValueError(
            f"the box {box_text(box)} reaches far outside the picture of {size[1]}x{size[0]}, so "
            "it may be two corners; write x, y, width and height, or use columns x1, y1, x2 and y2"
        )


def ignored_in(table: Table, row: Row) -> list[Region]:
    """Each four lengths in the cell are a region. Raises `ValueError`."""
    lengths = _fields(table.cell(row, "ignore"))
    return [Region(lengths[first : first + 4]) for first in range(0, len(lengths), 4)]


def _fields(cell: str) -> list[str]:
    return list(filter(None, _SEPARATORS.split(re.sub(r"\s+(?=%|px)", "", cell))))
