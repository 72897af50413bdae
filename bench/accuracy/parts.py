"""The names under which results are kept. Each part can be run again without the others."""

from ..results import Results, Row, rows_of
from .methods import METHODS
from .protocols import DATASETS


def part_name(what: str, dataset: str) -> str:
    return f"{what} on {dataset}"


def method_rows(results: Results) -> list[Row]:
    names = (part_name(method, dataset) for method in METHODS for dataset in METHODS[method])
    return [row for name in names for row in rows_of(results, name)]


def channel_rows(results: Results) -> list[Row]:
    return [row for name in DATASETS for row in rows_of(results, part_name("channels", name))]


def times_name(method: str, dataset: str) -> str:
    return part_name(f"timing {method}", dataset)


def time_rows(results: Results) -> list[Row]:
    return [row for m in METHODS for d in METHODS[m] for row in rows_of(results, times_name(m, d))]
