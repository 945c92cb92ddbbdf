"""Tables of numbers as people save them: with titles, a header, comments, labels and empty rows."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from hebbit import progress
from hebbit.checks import counted
from hebbit.formats import cells
from hebbit.formats.cells import Row
from hebbit.formats.columns import Layout, counts_up, find_layout, is_data
from hebbit.formats.shaping import Found, Sides, arrange, looks_like_a_picture, shape_in_header

_PIECE = 1 << 18  # characters parsed at a time
_SAMPLE = 1 << 13
_SAMPLE_ROWS, _SAMPLE_WIDTH = 40, 200
_LONG_LINE = 1 << 22


def sample_of(text: str) -> str:
    """The start of a text, with long lines cut short: enough to tell its kind."""
    lines: list[str] = []
    start = rows = 0
    while start < len(text) and rows < _SAMPLE_ROWS and len(lines) < 20 * _SAMPLE_ROWS:
        stop = _after_lines(text, 1, start)
        line = text[start : min(stop, start + _SAMPLE_WIDTH)]
        if stop - start > _SAMPLE_WIDTH:  # half a number, such as "-", would look like a mark
            line = re.sub(r"[ ,;\t][^ ,;\t]{0,30}$", "", line.replace('"', "").rstrip("\n")) + "\n"
        lines.append(line)
        start, rows = stop, rows + (bool(line.strip()) and not cells.is_comment(line))
    return "".join(lines)


def read_table(text: str, bits: bool, shape: Sides | None, separator: str | None = None) -> Found:
    """The rows of a table, or its blocks if they are grids. With `bits`, any value but -1, 0 and 1 is an error."""
    table = _Table(text, bits, separator)
    found = _in_numbered_order(table.found())
    values, headed = found.values, found.headings and not counts_up(list(found.headings), 2)
    if not bits:
        found = found._replace(values=(values := values[:, _filled_columns(values)]))
    if not found.labels and (grids := table.as_grids(found, shape)):
        return grids
    numbers = [number for row in table.layout.above for number in cells.whole_numbers(" ".join(row.filled))]
    if shape is None and not found.labels and (stated := shape_in_header(numbers, *values.shape)):
        return arrange(found, stated)
    return found if headed else found._replace(headings=())


def read_numbers(text: str, separator: str | None = None) -> np.ndarray:
    """A table's numbers. Its empty rows and outer columns are kept only in a square with gaps, such as a fault map."""
    values = _Table(text, False, separator, keep_empty_rows=True).found().values.astype(float)
    empty = np.isnan(values)
    trimmed = values[~empty.all(axis=1), _filled_columns(values)]
    is_full = 2 * trimmed.size >= values.size and not np.isnan(trimmed).any()
    is_square = len(values) == values.shape[1] or (len(values) == values.shape[1] - 1 and empty[:, -1].all())
    return values[:, : len(values)] if is_square and not is_full else trimmed


def _in_numbered_order(found: Found) -> Found:
    """Columns headed p0, p1, p2 and so on keep that order, even if a spreadsheet has put p10 before p2."""
    names = found.headings
    stem = names[0].rstrip("0123456789") if names else ""
    if not stem or not all(re.fullmatch(r"[0-9]{1,9}", name.removeprefix(stem)) for name in names):
        return found
    numbers = np.array([int(name.removeprefix(stem)) for name in names])
    if (np.diff(numbers) > 0).all() or (np.diff(np.sort(numbers)) != 1).any():
        return found
    order = np.argsort(numbers)
    return found._replace(values=found.values[:, order], headings=[names[at] for at in order])


def _filled_columns(values: np.ndarray) -> slice:
    filled = np.flatnonzero(~np.isnan(values).all(axis=0))
    return slice(filled[0], filled[-1] + 1) if len(filled) else slice(None)


def _pieces(text: str, start: int) -> Iterator[str]:
    while start < len(text):
        stop = text.find("\n", start + _PIECE) + 1 or len(text)
        if text.find('"', start, stop) >= 0 and text.count('"', start, stop) % 2:  # a quoted cell holds a line end
            stop = text.find("\n", max(stop, text.find('"', stop))) + 1 or len(text)
        piece, start = text[start:stop], stop
        yield piece if piece.endswith("\n") else piece + "\n"


def _after_lines(text: str, count: int, start: int = 0) -> int:
    for _ in range(count):
        start = text.find("\n", start) + 1 or len(text)
    return start


def _sample_rows(text: str, separator: str) -> tuple[list[Row], list[Row]]:
    head_end = max(_after_lines(text, 1, _SAMPLE), _after_lines(text, 3))
    head = list(cells.split_rows(text[:head_end], separator))
    while head_end < len(text) and len(head) < 2000 and sum(is_data(row, False) for row in head) < 2:  # many titles
        head_end = _after_lines(text, len(head), head_end)
        head = list(cells.split_rows(text[:head_end], separator))
    # Sorted labels can look like bits at the start.
    tail = text[max(head_end, _after_lines(text, 1, max(0, len(text) - _SAMPLE))) :]
    return head, list(cells.split_rows(tail, separator))


def _refuse_doubtful_commas(rows: list[Row], layout: Layout, separator: str) -> None:
    """A comma or point in a number might group thousands."""
    numbers = [(row.line, cell) for row in rows if row.line >= layout.start for cell in row.cells[layout.values]]
    commas = [(line, cell) for line, cell in numbers if "," in cell and cells.number(cell) is not None]
    grouped = all(re.fullmatch(r"\s*-?[1-9]\d{0,2},\d{3}\s*", cell) for _, cell in commas)
    if commas and ((grouped and separator != ";") or any("." in cell for _, cell in numbers)):
        raise ValueError(
            f"line {commas[0][0]} has {commas[0][1].strip()!r}, but it is unclear whether its comma marks decimals or "
            "thousands. Save the numbers with a decimal point and no thousands mark"
        )


def _refuse_stray_row(row: Row) -> None:
    """Values with another separator must not pass for a title."""
    words = re.findall(r"[^\s,;]+", " ".join(row.cells[:50])[:_SAMPLE_WIDTH])
    bits = sum(word in ("0", "1", "-1") for word in words)
    if bits > 3 and 4 * bits >= 3 * len(words):
        raise ValueError(f"line {row.line} holds values, but they are not set apart as in the other rows")


class _Table:
    """Parses a text on creation."""

    def __init__(self, text: str, bits: bool, separator: str | None, keep_empty_rows: bool = False) -> None:
        if hint := re.match(r'"?sep=([,;|\t])"?\n', text):
            text, separator = text[hint.end() - 1 :], hint[1]
        self.bits, self.keep_empty_rows = bits, keep_empty_rows
        self.separator = separator or cells.find_separator(sample_of(text))
        if len(text) > _LONG_LINE and text.find("\n", 0, len(text) - _SAMPLE_WIDTH) < 0:
            text = text.replace(self.separator, "\n")  # the same values, but in pieces
        head, tail = _sample_rows(text, self.separator)
        self.layout = find_layout(head, tail, bits)
        if not bits:
            _refuse_doubtful_commas(head, self.layout, self.separator)
        self.parts: list[np.ndarray] = []
        self.labels: list[str] = []
        self.count = self.text_lines = 0
        self.breaks: dict[int, tuple[int, str]] = {}  # for the row that starts a block: its line, and any title
        self.titled = False  # a title, and not just a comment, splits the rows
        self.number_title: tuple[int, Row] | None = None  # the last, and the count of rows before it
        for row in self.layout.above:
            _refuse_stray_row(row)
            self._add_break(row)
        line = self.layout.start
        with progress.track("Reading", len(text)) as advance:
            for piece in _pieces(text, _after_lines(text, line - 1)):
                if not (lines := self._add_plain(piece, line)):
                    self._add_rows(cells.split_rows(piece, self.separator, line))
                line += lines or piece.count("\n")
                advance(len(piece))

    def found(self) -> Found:
        if not self.count:
            raise ValueError("it holds no row of values")
        if self.number_title and self.number_title[0] == self.count:  # it heads nothing, so it is a row cut short
            self._check(self.number_title[1])
        values, labels, layout = np.concatenate(self.parts), self.labels, self.layout
        skipped = [counted(self.text_lines, "line") + " of text"] * bool(self.text_lines)
        if labels and _is_total(labels[-1]) and len(values) > 2 and np.allclose(values[:-1].sum(axis=0), values[-1]):
            values, labels, skipped = values[:-1], labels[:-1], [*skipped, "the totals"]
        return Found(values, labels, headings=layout.header[layout.values], skipped=skipped)

    def as_grids(self, found: Found, shape: Sides | None) -> Found | None:
        """The blocks between empty rows or titles as patterns, if that is what they are."""
        starts = sorted({0, *self.breaks} - {self.count})
        heights, width = np.diff([*starts, self.count]).tolist(), found.values.shape[1]
        height, alike = Counter(heights).most_common(1)[0]
        titles = [self.breaks.get(start, (0, ""))[1] for start in starts]
        if len(starts) == 1 or (shape is not None and (alike < len(starts) or height * width != math.prod(shape))):
            return None
        if alike < len(starts):
            if self.titled or (alike > len(starts) / 2 and looks_like_a_picture(height, width)):
                odd = next(at for at, other in enumerate(heights) if other != height)
                line = self.breaks[starts[odd]][0] if odd else self.layout.start
                raise ValueError(
                    f"the block at line {line} has {counted(heights[odd], 'row')}, but another has {height}. "
                    f"If each row is a pattern, give shape={width}"
                )
            return None
        by_chance = len(starts) == 2 and not looks_like_a_picture(height, width)
        if not all(titles) and shape is None and (height == 1 or by_chance):
            return None
        grids = found.values.reshape(len(starts), height, width)
        return Found(grids, titles if all(titles) else (), "one a block")

    def _add_break(self, row: Row) -> None:
        text = row.comment or " ".join(row.filled)
        self.text_lines += bool(text)
        earlier = self.breaks.get(self.count, (0, ""))[1]
        self.breaks[self.count] = row.line + 1, (text and cells.title_text(text)) or earlier

    def _add_plain(self, piece: str, line: int) -> int:
        """The quick way, for a piece that is nothing but whole rows, empty lines and comments: its lines, or 0."""
        layout, gaps, labels = self.layout, [], []
        if cells.may_have_gaps(piece):
            lines = piece.split("\n")[:-1]
            gaps = [(at, text) for at, text in enumerate(lines) if not text or cells.is_comment(text)]
            for at, _ in gaps:
                lines[at] = ""
            piece = "\n".join(filter(None, lines)) + "\n"
        left, right = layout.values.start, layout.width - layout.values.stop
        if left or right:
            columns = cells.cut_margins(piece, self.separator, left, right)
            if columns is None:
                return 0
            piece = "\n".join(columns[left]) + "\n"
            if layout.label is not None:
                labels = cells.unquoted(columns[layout.label if layout.label < left else layout.label - layout.width])
        values = cells.parse_plain(piece, self.separator, layout.width - left - right)
        if values is None or not self._add_values(values):
            return 0
        first = self.count
        for earlier_gaps, (at, comment) in enumerate(gaps):
            self.count = first + at - earlier_gaps
            self._add_break(Row(line + at, [], comment))
        self.labels += labels
        self.count = first + len(values)
        return len(values) + len(gaps)

    def _add_values(self, values: np.ndarray) -> bool:
        if values.dtype != np.int8:
            if not self.bits and np.isinf(values).any():
                return False
            if self.bits:
                unknown = np.isnan(values)
                if not ((values == 0) | (np.abs(values) == 1) | unknown).all():
                    return False
                values = values.astype(np.float32 if unknown.any() else np.int8)
        self.parts.append(values)
        return True

    def _add_rows(self, rows: Iterator[Row]) -> None:
        layout, kept, numbers = self.layout, [], []
        for row in rows:
            own = row.cells[layout.values]
            values = list(map(cells.number, own))
            is_plain = len(row.cells) == layout.width and None not in values and any(map(str.strip, own))
            is_plain = is_plain and (len(own) < 3 or bool(own[1].strip() or own[-1].strip()))
            if not is_plain and self._is_break(row):
                _refuse_stray_row(row)
                self._add_break(row)
                continue
            if layout.label is not None and layout.label < len(row.cells):
                label = row.cells[layout.label].strip()
                if self.bits and _is_total(label) and not all(cells.is_value(cell, True) for cell in own):
                    self._add_break(row)
                    continue
                self.labels.append(label)
            if not is_plain:
                self._check(row)
            kept.append(row)
            numbers.append(values)
            self.count += 1
        if kept and not self._add_values(np.array(numbers, float)):
            for row in kept:
                self._check(row)

    def _is_break(self, row: Row) -> bool:
        """An empty row, a comment, a title, or the header again."""
        layout, filled = self.layout, row.filled
        if not filled:
            return not (self.keep_empty_rows and len(row.cells) == layout.width > 1)
        if any(filled == earlier.filled for earlier in layout.above[-3:]) or not cells.title_text("".join(filled)):
            return True
        if layout.label is not None:  # a row that was cut short must not pass for a title
            return len(row.cells) == 1 and " " in filled[0] and not is_data(row, False) and self.separator != " "
        if len(filled) == 1 and cells.number(filled[0]) is not None:
            is_expected = self.count in self.breaks or self.breaks.get(0, (0, ""))[1].isdecimal()
            is_title = is_expected and layout.width > 2 and filled[0].isdecimal()
            is_title &= len(row.cells) == 1 or (self.bits and filled[0] == row.cells[0])
            self.number_title = (self.count, row) if is_title else None
        else:
            words = sum(cells.number(cell) is None for cell in filled)
            is_title = 2 * words >= len(filled) and (len(filled) == 1 or len(filled) != layout.width)
        self.titled |= is_title
        return is_title

    def _check(self, row: Row) -> None:
        layout = self.layout
        ends_early = layout.values.stop <= len(row.cells) and (layout.label or 0) < len(row.cells)
        if not ends_early or any(map(str.strip, row.cells[layout.width :])):
            raise ValueError(f"line {row.line} has {counted(len(row.cells), 'cell')}, but others have {layout.width}")
        for column, cell in enumerate(row.cells[layout.values], layout.values.start + 1):
            value = cells.number(cell)
            if value is None or math.isinf(value) or not cells.is_value(cell, self.bits):
                wanted = "-1 and +1, 0 and 1, or true and false" if self.bits else "finite numbers"
                raise ValueError(
                    f"line {row.line}, column {column} is {cell.strip()!r:.40}, but values must be {wanted}"
                )


def _is_total(label: str) -> bool:
    return label.lower().rstrip(":") in ("total", "totals", "sum")
