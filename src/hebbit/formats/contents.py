"""One file to what it holds. Its first bytes tell its kind, so its name need not."""

import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hebbit.formats import containers, pictures
from hebbit.formats.columns import NoTableError
from hebbit.formats.folders import Source
from hebbit.formats.grids import is_drawing, read_grids, without_cells
from hebbit.formats.printed import made_plain
from hebbit.formats.records import MEMORY_MARK
from hebbit.formats.shaping import Found, Sides, arrange, two_readings
from hebbit.formats.tables import read_numbers, read_table, sample_of
from hebbit.formats.variables import choose, lone_array, named, variables_in

_TEXT_WORKING_FACTOR = 6
_PIPE_BYTES = 1 << 24
_PICKLE_START = re.compile(rb"\x80[\2-\5]|\([ld]p\d+\n|c(numpy|copy_reg)[\w.]*\n")
_TEXT_PICTURE_START = re.compile(rb"P[1-7]\s+(#|\d+\s+\d+\s)|#define |/\* XPM")
TableReader = Callable[[str, str | None], Found]


def read_patterns(source: Source, binary: bool, shape: Sides | None, size: tuple[int, int] | None) -> Found:
    """With the first axis counting patterns."""
    contents = _load(source, lambda text, separator: _read_text(text, separator, binary, shape))
    if isinstance(contents, Image.Image):
        with contents:
            found = pictures.read_picture(contents, size, binary, shape)
        return found if shape is None else arrange(found, shape)
    if isinstance(contents, str):
        return arrange(_read_text(contents, None, binary, shape), shape)
    found = choose(contents, binary, shape, source.variable)
    sides = found.values.shape
    is_matlab_stack = source.file.suffix.lower() == ".mat" and found.how == "along the first axis" and len(sides) == 3
    if shape is None and is_matlab_stack and sides[0] == sides[1] != sides[2]:  # its users count along the last axis
        raise two_readings(sides[:2], sides[1:], found.values.size)
    return found


def read_array(source: Source) -> np.ndarray:
    contents = _load(source, lambda text, separator: Found(read_numbers(text, separator)))
    if isinstance(contents, Image.Image):
        raise ValueError("it is a picture, not a table of numbers")
    if isinstance(contents, str):
        return read_numbers(contents)
    return (lone_array(contents) if source.variable is None else named(contents, source.variable)).values


def _read_text(text: str, separator: str | None, binary: bool, shape: Sides | None) -> Found:
    sample = sample_of(text)
    if binary or not re.search(r"\d[ ,;\t]+\d", sample):  # among real numbers, 10 and 11 are no rows of marks
        drawing = without_cells(text, sample)
        if drawing is not text or (separator is None and is_drawing(sample)):
            return read_grids(drawing, shape)
    return read_table(text, binary, shape, separator)


def _bytes_of(file: Path) -> bytes:
    containers.check_size(file.stat().st_size, 2)
    if file.is_file():
        return file.read_bytes()
    with file.open("rb") as stream:  # a pipe does not say how long it is
        pieces = []
        while piece := stream.read(_PIPE_BYTES):
            pieces.append(piece)
            containers.check_size(sum(map(len, pieces)), 2)
    return b"".join(pieces)


def _load(source: Source, read_sheet: TableReader) -> Image.Image | str | dict[str, Found]:
    """A picture, a text, or named variables."""
    data, ending = _bytes_of(source.file), source.file.suffix.lower()
    is_binary = b"\0" in data[:4096]
    contents: Any
    if not data or data.isspace():
        raise ValueError("it is empty")
    if data.startswith(b"\x93NUMPY"):
        contents = containers.load_npy(io.BytesIO(data), len(data))
    elif data.startswith(b"PK\3\4"):
        with containers.open_archive(data) as archive:
            is_workbook = "xl/workbook.xml" in archive.namelist()
            contents = _tables_in(data, read_sheet, source.variable) if is_workbook else containers.load_npz(archive)
    elif is_binary and (data.startswith(b"MATLAB") or ending == ".mat"):
        contents = containers.load_mat(data)
    elif _PICKLE_START.match(data) or ending in (".pkl", ".pickle"):
        raise ValueError(containers.PICKLE)
    elif MEMORY_MARK in data[:64]:
        raise ValueError("it is a saved memory, not a file of patterns")
    elif data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise ValueError("it is UTF-16 text. Save it as UTF-8")
    elif is_binary or _TEXT_PICTURE_START.match(data) or pictures.has_picture_ending(ending):
        if (picture := pictures.open_picture(data)) is None:
            raise ValueError(
                "it is damaged, or of a kind that hebbit does not read. "
                "Save it as a picture, CSV, JSON, .xlsx, .npy, .npz or .mat"
            )
        return picture
    else:
        containers.check_size(len(data), _TEXT_WORKING_FACTOR)
        # A label in another encoding keeps its bytes, spelled out.
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "backslashreplace").read()
        contents = _json_or_text(text, ending)
        if isinstance(contents, str):
            if source.variable is not None:
                raise ValueError("it has no named arrays to choose from")
            return contents
    return dict(variables_in(contents))


def _json_or_text(text: str, ending: str) -> Any:
    if re.match(r"\s*```", text):
        text = re.sub(r"(?m)^\s*?```\w*$", "", text)
    if ending in (".json", ".jsonl") or re.match(r'\s*(\[\s*[-\d\[{"]|\{\s*")', text):
        try:
            return containers.load_json(text)
        except ValueError:
            if ending in (".json", ".jsonl"):
                raise
    return made_plain(text, sample_of(text))


def _tables_in(workbook: bytes, read_sheet: TableReader, wanted: str | None) -> dict[str, Found]:
    tables = {}
    for name, text in containers.load_sheets(workbook).items():
        try:
            if wanted in (None, name):
                tables[name] = read_sheet(text, ";")
        except NoTableError:
            continue  # a sheet of notes
        except ValueError as error:
            raise ValueError(f"in sheet {name!r}, {str(error).replace('line ', 'row ', 1)}") from None
    if not tables:
        raise ValueError(f"it has no sheet{f' named {wanted!r}' if wanted else ''} with a table of numbers")
    return tables
