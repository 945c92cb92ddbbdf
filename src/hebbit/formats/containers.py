"""The contents of NumPy, MATLAB, Excel and JSON files, as nested dictionaries of arrays."""

import csv
import io
import json
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from hebbit import checks

PICKLE = (
    "it holds a pickle, which can run any code when it is opened. "
    "Load it in Python if you trust it, and save the numbers with numpy.save as .npy"
)
_WORKBOOK_CELL_BYTES = 16


def check_size(size: int, working_factor: int = 1) -> None:
    """Refuse contents of `size` bytes that are past the limit, or whose parsing would not fit in memory."""
    if size > checks.MAX_FILE_BYTES:
        limit = checks.byte_size(checks.MAX_FILE_BYTES)
        raise ValueError(f"it holds {checks.byte_size(min(size, 10**300))}, but the limit is {limit}. Split it")
    checks.fits_in_memory(size * working_factor, "reading it", "Split the file.")


@contextmanager
def damage_reported(kind: str) -> Iterator[None]:
    """Libraries raise every kind of error on a damaged file."""
    try:
        yield
    except MemoryError:
        raise ValueError(f"it is a damaged {kind}, or too large for the free memory") from None
    except Exception as error:
        raise ValueError(f"it is a damaged or unknown kind of {kind} ({str(error).rstrip('.')[:100]})") from None


def load_npy(stream: IO[bytes], size: int) -> np.ndarray:
    with damage_reported("NumPy file"):
        read_header = npy.read_array_header_1_0 if npy.read_magic(stream) == (1, 0) else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise ValueError(PICKLE)
    if math.prod(shape) * max(1, dtype.itemsize) > size:
        raise ValueError(
            f"its header claims {math.prod(shape):,} values, but it has only {checks.byte_size(size)}. "
            "It is damaged or cut short"
        )
    check_size(size, 4)
    stream.seek(0)
    with damage_reported("NumPy file"):
        return npy.read_array(stream)


def open_archive(data: bytes) -> zipfile.ZipFile:
    with damage_reported("archive"):
        archive = zipfile.ZipFile(io.BytesIO(data))
    check_size(sum(member.file_size for member in archive.infolist()))
    return archive


def load_npz(archive: zipfile.ZipFile) -> dict[str, np.ndarray]:
    if any(name.endswith(".pkl") for name in archive.namelist()):
        raise ValueError(PICKLE)
    arrays = {}
    for member in archive.infolist():
        if member.filename.endswith(".npy"):
            with damage_reported("archive"):
                stream = archive.open(member)
            with stream:
                arrays[member.filename.removesuffix(".npy")] = load_npy(stream, member.file_size)
    if not arrays:
        raise ValueError("it is an archive with no NumPy arrays or Excel sheets. Unpack it, or save it as .xlsx or CSV")
    return arrays


def load_mat(data: bytes) -> dict[str, Any]:
    import scipy.io
    import scipy.sparse

    if data.startswith(b"MATLAB 7.3"):
        raise ValueError("it is a MATLAB 7.3 file. Save it again with save(..., '-v7')")
    with damage_reported("MATLAB file"):
        listing = scipy.io.whosmat(io.BytesIO(data))
    check_size(sum(8 * math.prod(shape) for _, shape, _ in listing), 2)
    with damage_reported("MATLAB file"):
        contents = scipy.io.loadmat(io.BytesIO(data), simplify_cells=True)
        stacks = {
            name: shape for name, shape, kind in listing if len(shape) > 2 and kind not in ("cell", "struct", "char")
        }
        contents |= {name: np.reshape(contents[name], shape) for name, shape in stacks.items()}  # it drops sides of 1
        return {
            name: value.toarray() if scipy.sparse.issparse(value) else value
            for name, value in contents.items()
            if not name.startswith("__")
        }


def load_sheets(data: bytes) -> dict[str, str]:
    """Each visible sheet as text with semicolons between its cells."""
    import openpyxl

    with damage_reported("workbook"):
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        sheets = {}
        for sheet in book.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs write wrong ones
                sheets[sheet.title] = list(sheet.iter_rows(values_only=True))
    texts = {}
    for name, rows in sheets.items():
        width, text = max(map(len, rows), default=0), io.StringIO()
        check_size(len(rows) * width, _WORKBOOK_CELL_BYTES)
        csv.writer(text, delimiter=";", lineterminator="\n").writerows(
            [*row, *[None] * (width - len(row))] for row in rows
        )
        texts[name] = text.getvalue()
    return texts


def load_json(text: str) -> Any:
    """One value, or a list of one for each line."""
    check_size(len(text), 12)
    try:
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        decoder, values, at = json.JSONDecoder(), [], 0
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
        return values
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON at line {error.lineno}, column {error.colno} ({error.msg})") from None
