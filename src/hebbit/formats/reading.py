"""`read`: files and folders to `Patterns`. docs/reading-files.md states the rules."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from hebbit import checks, progress
from hebbit.formats.contents import read_array, read_patterns
from hebbit.formats.folders import Source, source_at, sources_in
from hebbit.formats.shaping import Found, Sides
from hebbit.formats.writing import PathLike
from hebbit.patterns import REALS, SIGNS, Patterns, as_patterns, shape_text

Shape = int | str | tuple[int, ...]


def read(
    *paths: PathLike | Iterable[PathLike],
    shape: Shape | None = None,
    size: Shape | None = None,
    binary: bool = True,
    invert: bool = False,
    like: Patterns | None = None,
) -> Patterns:
    """Patterns from pictures, tables, workbooks, drawn grids, JSON, NumPy and MATLAB files, and folders of them.

    `shape` says how large one pattern is, and `size` resizes pictures; both are (height, width).
    Values come as int8 -1/+1, with dark pixels on. `binary=False` keeps real values.
    `invert` swaps on and off. `like` reads cues for these stored patterns: in their shape, prepared as they were.
    A path such as "digits.mat:three" takes one variable or sheet. The result's `.reading` says how it was read.
    """
    if like is not None:
        shape, binary = shape or like.pattern_shape, like.coding != REALS
        size, invert = size or like.preparation.get("size"), invert or like.preparation.get("invert", False)
    wanted, resized = parse_shape("shape", shape), parse_shape("size", size)
    if resized is not None and len(resized) > 2:
        raise ValueError(f"size must be height x width, such as 32x32, but is {size!r}.")
    height_and_width = (resized[0], resized[-1]) if resized else None
    sources, skipped = _gather(paths)
    parts, ways = [], []
    with progress.track("Reading" if len(sources) > 1 else None, len(sources)) as advance:
        for source in sources:
            with naming(source):
                found = read_patterns(source, binary, wanted, height_and_width)
                parts.append(_as_patterns(found, source, binary))
            ways.append(found.how)
            skipped += found.skipped
            advance(1)
    _refuse_mixed_shapes(sources, [part.pattern_shape for part in parts])
    flat = parts[0].flat if len(parts) == 1 else np.concatenate([part.flat for part in parts])
    patterns = parts[0].replace(
        flat=flat if not invert else -flat if binary else 1 - flat,
        labels=tuple(label for part in parts for label in part.labels),
        has_unknown=any(part.has_unknown for part in parts),
        preparation={"size": height_and_width, "invert": bool(invert)},
    )
    return patterns.replace(reading=_describe(patterns, ways, skipped))


def read_matrix(path: PathLike) -> np.ndarray:
    """The numbers of one table or array file, without its header and labels, and with NaN for an empty cell."""
    source = source_at(Path(path))
    with naming(source):
        return np.atleast_2d(read_array(source)).astype(float)


def parse_shape(name: str, shape: Shape | None) -> tuple[int, ...] | None:
    """From 64, (8, 8) or "8x8"."""
    if shape is None:
        return None
    if isinstance(shape, str):
        if not re.fullmatch(r"\s*\d{1,18}(\s*[xX*,\N{MULTIPLICATION SIGN}]\s*\d{1,18})*\s*", shape):
            raise ValueError(f"{name} must be height x width, such as 32x32, but is {shape!r}.")
        shape = tuple(map(int, re.findall(r"\d+", shape)))
    given = list(shape) if isinstance(shape, tuple | list | np.ndarray) and len(shape) else [shape]
    sides = tuple(checks.whole(name, side, 1) for side in given)
    neurons = math.prod(sides) ** (2 if name == "size" and len(sides) == 1 else 1)
    checks.few_enough_neurons(neurons, f"A {name} of {'x'.join(map(str, sides))}", "Choose a smaller one.")
    return sides


def _gather(paths: Iterable[PathLike | Iterable[PathLike]]) -> tuple[list[Source], list[str]]:
    names = [path for item in paths for path in (item if _is_several(item) else [item])]  # type: ignore[union-attr]
    sources, skipped = [], []
    for path in names:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"read takes paths of files or folders, but got {path!r:.60}. For an array, use Patterns.")
        files, others = sources_in(Path(path))
        if not files:
            only = f", only {_some(others)}" if others else ""
            raise ValueError(f"There are no files to read in {path}{only}.")
        sources += files
        skipped += others
    if not sources:
        raise ValueError("There are no files to read in an empty list of paths.")
    return sources, skipped


def _is_several(item: object) -> bool:
    return isinstance(item, Iterable) and not isinstance(item, str | bytes)


@contextmanager
def naming(source: Source) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        message = str(error).rstrip(".").replace("FILE:", f"{source.file.name}:")
        raise ValueError(f"Cannot read {source}: {message}.") from None
    except RecursionError:
        raise ValueError(f"Cannot read {source}: it is nested too deeply.") from None


def _as_patterns(found: Found, source: Source, binary: bool) -> Patterns:
    values, count = found.values, len(found.values)
    checks.few_enough_neurons(values[0].size, "one pattern", "If the file holds several, give shape=.")
    if binary and values.dtype.kind in "if" and not values.all() and (values == -1).any():
        values = np.where(values == 0, np.float32(np.nan), values)
    patterns = as_patterns(values, "values", unknown=True, binary=binary)
    stem = source.variable or source.file.stem
    labels = found.labels if len(found.labels) == count else [""] * count
    labels = [label or (f"{stem}[{index}]" if count > 1 else stem) for index, label in enumerate(labels)]
    return patterns.replace(labels=tuple(labels), coding=SIGNS if binary else REALS)


def _refuse_mixed_shapes(sources: list[Source], shapes: list[Sides]) -> None:
    usual = Counter(shapes).most_common(1)[0][0]
    for source, shape in zip(sources, shapes, strict=True):
        if shape != usual:
            raise ValueError(
                f"{source} holds patterns of {shape_text(shape)}, but {sources[shapes.index(usual)]} holds "
                f"{shape_text(usual)}. Give size= to resize pictures, or shape= for other files."
            )


def _some(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:4]) + (f" and {len(names) - 4:,} more" if len(names) > 4 else "")


def _describe(patterns: Patterns, ways: list[str], skipped: list[str]) -> str:
    clauses = [" or ".join(dict.fromkeys(ways))]
    if patterns.preparation["invert"]:
        clauses.append("inverted")
    if patterns.has_unknown:
        clauses.append("with " + checks.counted(int(patterns.unknown.sum()), "unknown value"))
    return ", ".join(clauses) + (f"; passed over {_some(skipped)}" if skipped else "")
