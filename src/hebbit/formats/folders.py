"""Paths to the files that they stand for."""

import re
from pathlib import Path
from typing import NamedTuple

_HIDDEN = re.compile(r"\..*|~\$.*|.*~|thumbs\.db|desktop\.ini|icon\r|__macosx", re.I | re.S)
_NOT_PATTERNS = re.compile(r"(readme|licen[cs]e)(\.(txt|rst))?|.*\.(md|hebbit)", re.I | re.S)


class Source(NamedTuple):
    file: Path
    variable: str | None = None  # from a path such as digits.mat:three

    def __str__(self) -> str:
        return str(self.file) + (f":{self.variable}" if self.variable else "")


def source_at(path: Path) -> Source:
    path = path.expanduser()
    file, _, variable = str(path).rpartition(":")
    return Source(Path(file), variable) if file and not path.exists() and Path(file).is_file() else Source(path)


def sources_in(path: Path) -> tuple[list[Source], list[str]]:
    """The file itself or a folder's files in natural order, and the names of what else is to be seen there."""
    source = source_at(path)
    if not source.file.is_dir():
        return [source], []
    seen = sorted((entry for entry in source.file.iterdir() if not _HIDDEN.fullmatch(entry.name)), key=_natural)
    is_read = {entry: not entry.is_dir() and not _NOT_PATTERNS.fullmatch(entry.name) for entry in seen}
    others = [entry.name + "/" * entry.is_dir() for entry in seen if not is_read[entry]]
    return [Source(entry) for entry in seen if is_read[entry]], others


def _natural(file: Path) -> tuple[list[int | str], str]:
    parts = re.split(r"(\d+)", file.stem.casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], file.name
