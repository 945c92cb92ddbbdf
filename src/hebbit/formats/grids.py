"""Patterns drawn in text, a character for each bit."""

import itertools
import math
import re
import statistics
from collections import Counter
from typing import NamedTuple

import numpy as np

from hebbit import checks
from hebbit.formats.cells import number, title_text, whole_numbers
from hebbit.formats.shaping import Found, Sides, arrange, looks_like_a_picture, shape_in_header, two_readings

_ON, _OFF, _RINGS = "#*Xx1@+█■●", ".-0_·░□○", "Oo"
_WIDEST_SURE_GRID = 32  # longer lines of digits are as likely to be whole patterns
_MARKS = frozenset(f"{_ON}{_OFF}{_RINGS}? \t")
_BIT = re.compile(r"[-+]?[01]|[-+]?\d+\.\d+|-?[01]\.|\?")
_MARK = f"[{re.escape(_ON + _OFF + _RINGS)}?]"
_CELLS_OF_MARKS = re.compile(f"^{_MARK}?([,;\t]{_MARK}?)+$", re.MULTILINE)
_LABELLED_BITS = re.compile(r"^(\S[^\n,;:\t]*?)[ ,;:\t]+([01?]{5,})[ \t]*$", re.MULTILINE)


class _Part(NamedTuple):
    """The lines from one title to the next; an empty string is a blank line."""

    title: str
    line: int
    rows: list[str]


def _is_marks(line: str) -> bool:
    return _MARKS.issuperset(line)


def is_drawing(sample: str) -> bool:
    """Whether more of a text is rows of marks than rows of separate numbers."""
    drawn = tabular = 0
    only_ones, has_off_values = set(), False
    for line in _with_titles_apart(sample).splitlines():
        words = re.findall(r"[^\s,;]+", line)
        if not line.strip("-_ \t"):
            continue
        bits = sum(bool(_BIT.fullmatch(word)) for word in words)
        has_a_slip = 3 * bits > 2 * len(words) and ("-1" in words or "0" in words)
        if _is_marks(line) and bits < len(words) and not has_a_slip:
            drawn += len(line.strip())
        elif not line.strip("1 "):
            only_ones.add(line.rstrip())
        elif 2 * sum(number(word) is not None for word in words) > len(words):
            is_bits = bits == len(words)
            has_off_values |= is_bits and line.strip() != "0"
            tabular += len(line.strip()) if is_bits or len(words) > 3 or "," in line else 1
    if len(only_ones) > 1 and not has_off_values:
        drawn += sum(map(len, only_ones))
    return drawn > tabular


def without_cells(text: str, sample: str) -> str:
    """A drawing in a spreadsheet, with a mark or nothing in each cell, as plain rows of marks."""
    rows = [row[0] for row in _CELLS_OF_MARKS.finditer(sample)]
    marks = set("".join(rows)) - set(",;\t?")
    has_gaps = any(re.search("(^|[,;\t])[,;\t]+1", row) for row in rows)
    if 2 * len(rows) <= len(re.findall(".+", sample)) or not (marks - set("01") or (marks == {"1"} and has_gaps)):
        return text
    return "\n".join(map(_joined_cells, text.split("\n")))


def _joined_cells(line: str) -> str:
    if not _CELLS_OF_MARKS.fullmatch(line):
        return line.strip(",;\t")
    return "".join(cell or " " for cell in re.split("[,;\t]", line))


def _with_titles_apart(text: str) -> str:
    """A label and a string of bits on each line are a title and a row."""
    if 2 * len(_LABELLED_BITS.findall(start := text[:20_000])) > len(start.split("\n")) - 1 - start.count("\n\n"):
        return _LABELLED_BITS.sub("\\1:\n\\2", text)
    return text


def decode_marks(rows: list[str]) -> np.ndarray | None:
    """Equally long rows of marks as a matrix of -1, +1 and NaN, or None if they are other text."""
    text = "".join(rows)
    used = set(text) - {" ", "?"}
    if not _is_marks(text) or len(set(map(len, rows))) != 1:
        return None
    has_off = not used.isdisjoint(_OFF)
    on = _ON + (_RINGS if has_off or used.isdisjoint(_ON) else "")  # X against O, but O against a dot
    if used.isdisjoint(on) and (len(used) > 1 or " " in text):
        on = "0"  # the only mark with any ink
    codes = text.translate({ord(mark): "\2" if mark == "?" else "\1" if mark in on else "\0" for mark in _MARKS})
    meanings = np.array([-1, 1, np.nan], np.float32) if "?" in text else np.array([-1, 1], np.int8)
    return meanings[np.frombuffer(codes.encode(), np.uint8)].reshape(len(rows), len(rows[0]))


def read_grids(text: str, shape: Sides | None) -> Found:
    lines = _with_titles_apart(text).removesuffix("\n").split("\n")
    marks, space_is_off = _find_marks(lines)
    if space_is_off:
        titles, grids = _spaced_grids(lines, marks, shape)
    else:
        titles, grids = _dotted_grids(lines, marks, shape)
    values = decode_marks([row for grid in grids for row in grid])
    if values is None:
        raise ValueError("it holds no table of numbers and no drawn grid")
    height, width = len(grids[0]), values.shape[1]
    header = list(itertools.takewhile(lambda line: not line.strip() or not _is_row(line, marks), lines))
    numbers = [number for line in header for number in whole_numbers(line)]
    if len(grids) == 1 and (numbers or any(line.startswith(("# ", "%", "//")) for line in header[-1:])):
        titles = [""]
    whole = Found(values, titles if all(titles) and len(grids) == len(values) else ())
    if shape is not None and (len(grids) == 1 or height * width != math.prod(shape)):
        arranged = arrange(whole, shape)
        return arranged._replace(labels=titles) if len(arranged.values) == len(grids) == 1 else arranged
    if len(grids) == 1 and (stated := shape_in_header(numbers, height, width)):
        return arrange(whole, stated)
    if len(grids) == 1 and marks <= set("01+-?") and not space_is_off:
        if not looks_like_a_picture(height, width):
            return whole._replace(how="one a line")
        if height != width > _WIDEST_SURE_GRID:
            raise two_readings((height, width), (width,), values.size)
    if len(grids) == 1 and height > 4 * width and width > 2:
        raise ValueError(
            f"it could be one grid of {height}x{width}, or several with no line between them. "
            f"Choose with shape='{height}x{width}', or the shape of one"
        )
    return Found(values.reshape(len(grids), height, width), titles if all(titles) else (), "one a drawn grid")


def _is_row(line: str, marks: set[str]) -> bool:
    return marks.issuperset(line.replace(" ", "").replace("\t", ""))


def _find_marks(lines: list[str]) -> tuple[set[str], bool]:
    """The marks that this file draws with, and whether a space is off. Other marks can be titles or rules."""
    rows = [line.rstrip() for line in lines if line.strip() and _is_marks(line)]
    longest = max(map(len, rows), default=0)
    kinds = Counter(frozenset(row) - {"\t"} for row in rows if len(row) >= min(3, longest))
    mixed = set().union(*(kind for kind in kinds if len(kind) > 1))
    marks = mixed | {mark for kind in kinds for mark in kind if mark not in "-_" or not mixed - set(_ON + "?")}
    drawn = marks - {" ", "?"}
    has_off = not drawn.isdisjoint(_OFF) or (not drawn.isdisjoint(_RINGS) and not drawn.isdisjoint(_ON))
    if drawn == {"0"} and " " in marks:
        has_off = len({len(row.split()) for row in rows}) == 1 and all("00" not in row for row in rows)
    return drawn | {"?"}, not has_off


def _split(rows: list[str | None], lines: list[str]) -> list[_Part]:
    """At each line that is no row, which `rows` marks with None."""
    parts = [_Part("", 1, [])]
    for at, row in enumerate(rows):
        if row is not None:
            parts[-1].rows.append(row)
        else:
            earlier = "" if any(parts[-1].rows) else parts[-1].title
            parts.append(_Part(title_text(lines[at]) or earlier, at + 2, []))
    return [part for part in parts if any(part.rows)]


def _blocks(part: _Part) -> list[_Part]:
    blocks: list[_Part] = []
    line = part.line
    for is_drawn, run in itertools.groupby(part.rows, bool):
        rows = list(run)
        if is_drawn:
            blocks.append(_Part("" if blocks else part.title, line, rows))
        line += len(rows)
    return blocks


def _refuse_stray_mark(line: str, at: int, marks: set[str]) -> None:
    """A row with a slip of the pen must not pass for a title."""
    strays = [char for char in line if char not in marks and not char.isspace()]
    if len(strays) == 1 and sum(char in marks for char in line) > 1 and not re.match(r"[#*-]+ \w( [#*-]+)?$", line):
        raise ValueError(f"line {at + 1} has {strays[0]!r} among the marks of a grid")


def _dotted_grids(lines: list[str], marks: set[str], shape: Sides | None) -> tuple[list[str], list[list[str]]]:
    """Off has its own mark, so every row is whole, and spaces only set the marks apart."""
    bare = ["".join(line.split()) for line in lines]
    widths = Counter(len(row) for row in bare if marks.issuperset(row))
    width = max(widths, key=lambda length: length * widths[length], default=0)
    rows: list[str | None] = []
    started = False
    for at, row in enumerate(bare):
        is_header = not started and len(lines[at].split()) in (2, 3) and row.isdecimal() and len(row) > 3
        if not row or (len(row) == width and marks.issuperset(row) and not is_header):
            rows.append(row)
            started |= bool(row)
            continue
        if marks.issuperset(row) and len(row) > 2 and (started or not row.isdecimal() or len(row) >= width - 2 > 3):
            if not is_header:
                raise ValueError(f"line {at + 1} has {len(row)} marks, but other rows have {width}")
        elif len(row) == width and not is_header:
            _refuse_stray_mark(lines[at], at, marks)
        rows.append(None)
    blocks = [block for part in _split(rows, lines) for block in _blocks(part)]
    heights = Counter(len(block.rows) for block in blocks)
    for block in blocks if len(heights) > 1 and shape != (width,) else ():
        if len(block.rows) != (height := heights.most_common(1)[0][0]):
            raise ValueError(
                f"the grid at line {block.line} has {checks.counted(len(block.rows), 'row')}, but another has "
                f"{height}. If each line is a pattern, give shape={width}"
            )
    if len(heights) > 1:
        return [""], [[row for block in blocks for row in block.rows]]
    return [block.title for block in blocks], [block.rows for block in blocks]


def _spaced_grids(lines: list[str], marks: set[str], shape: Sides | None) -> tuple[list[str], list[list[str]]]:
    """Off is a space, so rows may have lost their ends, and a blank line may be a row."""
    lines = [line.expandtabs() for line in lines]
    rows = [line.rstrip() if _is_row(line, marks) else None for line in lines]
    width = max((len(row) for row in rows if row), default=0)
    for at, row in enumerate(rows):
        if row is None and len(lines[at].rstrip()) <= width and not lines[at].replace(" ", "").isdecimal():
            _refuse_stray_mark(lines[at].rstrip(), at, marks)
    _mark_lookalike_titles(rows)
    if len(padded := {len(line) for line, row in zip(lines, rows, strict=True) if row}) == 1:
        # Spaces at the ends of lines may be an accident, so they count only as far as they mirror a left margin.
        width = min(padded.pop(), width + min(len(row) - len(row.lstrip()) for row in rows if row))
        heights = [len(block.rows) for part in _split(rows, lines) for block in _blocks(part)]
        if "" in "\n".join(lines).strip("\n").split("\n") or None in rows or len(heights) < 2 or len(set(heights)) > 1:
            rows = [line if row == "" and len(line) >= width else row for line, row in zip(lines, rows, strict=True)]
    parts = _split(rows, lines)
    height = max((len(block.rows) for part in parts for block in _blocks(part)), default=0)
    if is_told := shape is not None and len(shape) == 2:
        height, width = shape  # type: ignore[misc, unused-ignore]
    # Blank lines below every title are rows as far as the grids have room for them.
    drawn = [[at for at, row in enumerate(part.rows) if row] for part in parts]
    margin = (
        max(0, min(min(rows[0] for rows in drawn), max(rows[-1] + 1 for rows in drawn) - height)) if parts[1:] else 0
    )
    titles, grids = [], []
    for part in parts:
        for at, row in enumerate(part.rows):
            if len(row.rstrip()) > width:
                raise ValueError(f"line {part.line + at} is {len(row)} marks wide, but the patterns are {width}")
        cut = _cut_evenly(part.rows[margin:], height, is_told) or _cut_at_blanks(part, height)
        titles += [part.title] + [""] * (len(cut) - 1)
        grids += cut
    low = sum(2 * sum(map(bool, grid)) <= height for grid in grids)
    if not is_told and not all(titles) and len(parts) == 1 and 2 * low >= len(grids) > 1:
        whole = len("\n".join(parts[0].rows).strip("\n").split("\n"))
        raise ValueError(
            f"it could be one grid with blank rows, or {len(grids)} grids. "
            f"Choose with shape='{whole}x{width}' or shape='{height}x{width}'"
        )
    checks.few_enough_neurons(height * width, "A grid", "Draw smaller ones.")
    checks.fits_in_memory(8 * len(grids) * height * width, "its grids", "Split the file.")
    return titles, [[row[:width].ljust(width) for row in grid + [""] * (height - len(grid))] for grid in grids]


def _mark_lookalike_titles(rows: list[str | None]) -> None:
    """Where titles are evenly spaced, a lone mark in the place of one is a title too, as X is among Xs."""
    titles = [at for at, row in enumerate(rows) if row is None]
    spacings = [later - earlier for earlier, later in itertools.pairwise(titles) if later - earlier > 2]
    if spacings:
        spacing = min(statistics.multimode(spacings))
        for at in range(titles[-1] % spacing, len(rows) - 1, spacing):
            if len(rows[at] or "") == 1:
                rows[at] = None


def _cut_evenly(rows: list[str], height: int, may_touch: bool) -> list[list[str]]:
    """Grids at an even spacing that leaves out no drawn row, if there is one. It tells blank rows from gaps."""
    drawn = np.flatnonzero([bool(row) for row in rows])
    for gap, start in itertools.product((1, 2, 3, 0)[: 3 + may_touch], range(drawn[0] + 1)[-height:]):
        grid, place = np.divmod(drawn - start, height + gap)
        if place.max() < height and np.diff(grid).max(initial=0) <= 1:
            return [rows[top : top + height] for top in range(start, drawn[-1] + 1, height + gap)]
    return []


def _cut_at_blanks(part: _Part, height: int) -> list[list[str]]:
    for block in (blocks := _blocks(part)):
        if not height - 1 <= len(block.rows) <= height:
            rows = checks.counted(len(block.rows), "row")
            raise ValueError(f"the grid at line {block.line} has {rows}, not {height}. If rows are blank, give shape=")
    return [block.rows for block in blocks]
