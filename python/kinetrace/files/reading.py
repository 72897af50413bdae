"""Reading the text files that people write."""

from pathlib import Path

from kinetrace.errors import DatasetError, KinetraceError


def read_lines(path: Path, failure: type[KinetraceError] = DatasetError) -> list[str]:
    """The lines of a UTF-8 text file, whichever line ending it has."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise failure(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise failure(f"{path}: {error.strerror}") from None
    if "\0" in text:
        raise failure(f"{path}: not UTF-8 text; save it as UTF-8")
    return text.split("\n")
