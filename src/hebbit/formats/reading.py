"""`read`: files and folders to `Patterns`."""

import math
import re
import zipfile
from pathlib import Path

import numpy as np

from hebbit import checks
from hebbit.formats.pictures import is_picture, read_picture
from hebbit.formats.writing import PathLike
from hebbit.patterns import REALS, SIGNS, Patterns, as_patterns, shape_text

Shape = int | str | tuple[int, ...]


def read(
    *paths: PathLike,
    shape: Shape | None = None,
    size: Shape | None = None,
    binary: bool = True,
    invert: bool = False,
    like: Patterns | None = None,
) -> Patterns:
    """Patterns from pictures, folders, .npy, .npz and CSV files, labelled by file name.

    `shape` says how large one pattern is, and `size` resizes pictures; both are (height, width).
    Values come as int8 -1/+1, with dark pixels on. `binary=False` keeps real values.
    `invert` swaps on and off. `like` reads cues for these stored patterns: in their shape, prepared as they were.
    """
    if like is not None:
        shape, binary = shape or like.pattern_shape, like.coding != REALS
        size, invert = size or like.preparation.get("size"), invert or like.preparation.get("invert", False)
    wanted, resized = parse_shape("shape", shape), parse_shape("size", size)
    files = [file for path in paths for file in _files_in(Path(path).expanduser())]
    if not files:
        raise ValueError(f"There are no files to read in {', '.join(map(str, paths)) or 'an empty list of paths'}.")
    parts = [_read_file(file, wanted, (resized[0], resized[-1]) if resized else None, binary) for file in files]
    for file, part in zip(files, parts, strict=True):
        if part.pattern_shape != parts[0].pattern_shape:
            raise ValueError(
                f"{file} holds patterns of {shape_text(part.pattern_shape)}, but {files[0]} holds "
                f"{shape_text(parts[0].pattern_shape)}. To resize pictures, give size=."
            )
    labels = tuple(label for part in parts for label in part.labels)
    flat = np.concatenate([part.flat for part in parts])
    flat = flat if not invert else -flat if binary else 1 - flat
    return parts[0].replace(flat=flat, labels=labels, preparation={"size": resized, "invert": invert})


def read_matrix(path: PathLike) -> np.ndarray:
    """The numbers of one table or array file, with NaN for an empty cell."""
    return _read_array(Path(path).expanduser()).astype(float)


def parse_shape(name: str, shape: Shape | None) -> tuple[int, ...] | None:
    """From 64, (8, 8) or "8x8"."""
    if shape is None:
        return None
    if isinstance(shape, str):
        if not re.fullmatch(r"\d+([xX]\d+)*", shape):
            raise ValueError(f"{name} must be height x width, such as 32x32, but is {shape!r}.")
        shape = tuple(map(int, re.split("[xX]", shape)))
    return tuple(checks.whole(name, side, 1) for side in (shape if isinstance(shape, tuple | list) else [shape]))


def _files_in(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]

    def natural(file: Path) -> list[int | str]:
        return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", file.name.casefold())]

    return sorted((file for file in path.iterdir() if file.is_file() and file.name[0] != "."), key=natural)


def _read_array(file: Path) -> np.ndarray:
    if file.suffix.lower() not in (".npy", ".npz"):
        return np.loadtxt(file.read_text("utf-8-sig").splitlines(), delimiter=",", ndmin=2)
    loaded = np.load(file)
    if isinstance(loaded, np.ndarray):
        return loaded if loaded.ndim > 1 else loaded[None]
    with loaded:
        if len(loaded) != 1:
            raise ValueError(f"it holds several arrays ({', '.join(loaded)}); save the patterns alone")
        return np.atleast_2d(loaded[loaded.files[0]])


def _read_file(file: Path, shape: tuple[int, ...] | None, size: tuple[int, int] | None, binary: bool) -> Patterns:
    try:
        array = read_picture(file, size, binary)[None] if is_picture(file) else _read_array(file)
        if shape is not None:
            if array.size % math.prod(shape):
                raise ValueError(f"its {array.size:,} values are not whole patterns of {shape_text(shape)}")
            array = array.reshape(-1, *shape)
        patterns = as_patterns(array, "values", unknown=True, binary=binary)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise ValueError(f"Cannot read {file}: {str(error).rstrip('.')}.") from None
    count = len(patterns)
    labels = (file.stem,) if count == 1 else tuple(f"{file.stem}[{index}]" for index in range(count))
    return patterns.replace(labels=labels, coding=SIGNS if binary else patterns.coding)
