"""Opens a dataset of either layout."""

import os
from pathlib import Path

from kinetrace.datasets.dataset import Dataset
from kinetrace.datasets.folders import is_video_name, read_class_folders
from kinetrace.datasets.table import read_table
from kinetrace.errors import DatasetError

_EXPECTED = "a dataset is a folder with one subfolder a class, or a CSV of path,label"
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Reads a folder with one subfolder a class, or a CSV of `path,label`.

    No video is opened: one that is missing or damaged is reported when its turn comes.
    """
    path = Path(path)
    if path.is_dir():
        dataset = read_class_folders(path)
    elif not path.exists():
        raise DatasetError(f"{path}: no such file or folder")
    elif is_video_name(path.name) or not path.is_file():
        raise DatasetError(f"{path}: not a dataset; {_EXPECTED}")
    elif path.suffix.lower() in _WORKBOOKS:
        raise DatasetError(f"{path}: a workbook is not read; save the sheet as CSV, in UTF-8")
    else:
        dataset = read_table(path)
    if not dataset.clips:
        raise DatasetError(f"{path}: holds no videos; {_EXPECTED}")
    return dataset
