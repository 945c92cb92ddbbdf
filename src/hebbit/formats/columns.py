"""A table's layout, from a sample of its rows: where its data start, and which columns hold values or labels."""

import re
from collections import Counter
from typing import NamedTuple

from hebbit.formats.cells import Row, is_value, number

LABEL_NAME = re.compile(r"(label|name|class|id|index|target|digit|letter|char(acter)?|city|codepoint)(e?s)?", re.I)
_NEAR_NUMBER = re.compile(r"[-+($]*\d[\d.,\s]*[-)%]?")
_NO_NAME = "-"  # unlike an empty corner cell, a missing one is no sign of labels: the line may be a title
_WIDEST_MARGIN = 16  # columns of labels and remarks on either side


class NoTableError(ValueError):
    """There is no row of values at all."""


class Layout(NamedTuple):
    start: int  # the line of the first row of data
    above: list[Row]  # titles, comments and the header
    header: list[str]
    width: int  # cells in a row
    values: slice
    label: int | None


def is_data(row: Row, bits: bool) -> bool:
    """At least half of its filled cells are values."""
    counts = Counter(row.cells)
    filled = sum(count for cell, count in counts.items() if cell.strip())
    return 2 * sum(count for cell, count in counts.items() if cell.strip() and is_value(cell, bits)) >= filled > 0


def counts_up(cells: list[str], least: int) -> bool:
    first = number(cells[0]) if len(cells) >= least else None
    return first in (0, 1) and all(number(cell) == first + place for place, cell in enumerate(cells))


def find_layout(head: list[Row], tail: list[Row], bits: bool) -> Layout:
    """From the first rows and any last ones. With `bits`, values are -1, 0 and 1, so other numbers can be labels."""
    is_row = [is_data(row, bits) for row in head]
    if not any(is_row):
        if bits and any(is_data(row, False) and len(row.filled) > 3 for row in head):
            return find_layout(head, tail, False)  # so that the first wrong value is named
        if bits or not head or len(head[-1].cells) < 2 or head[-1].filled:
            raise NoTableError("it holds no table of numbers and no drawn grid")
        is_row = [len(row.cells) > 1 and not row.filled for row in head]  # a matrix of empty cells
    widths: Counter[int] = Counter()
    for row, holds_values in zip(head, is_row, strict=True):
        widths[len(row.cells)] += holds_values * len(row.cells)
    width = widths.most_common(1)[0][0]
    first = next(
        (
            at
            for at, row in enumerate(head)
            if (is_row[at] and not _is_size_line(row, width, bits)) or _is_faulty_row(row, width, bits)
        ),
        is_row.index(True),
    )
    if _is_numbered_header(head[first:], bits):
        first += 1
    headers = [at for at, row in enumerate(head[:first]) if _could_head(row, width)]
    header = head[headers[0]].cells if headers else []
    if headers:
        header = max((head[at].cells for at in headers), key=lambda cells: len(set(cells)))
    # Rows with nothing but a label, or in a matrix with nothing at all, are data too.
    while first and len((row := head[first - 1]).cells) == width > 1:
        if not (len(row.filled) == 1 and header and first - 1 > headers[-1]) and (bits or row.filled):
            break
        first -= 1
    header = [_NO_NAME] * (width - len(header)) + [cell.strip() for cell in header[:width]] if header else []
    body = [row for row, holds_values in zip(head[first:], is_row[first:], strict=True) if holds_values or header]
    body += [row for row in tail if is_data(row, bits)]
    cells = [row.cells for row in body if len(row.cells) == width and row.cells != header]
    if not cells:
        raise NoTableError("it holds a header but no values")
    return Layout(head[first].line, head[:first], header, width, *_find_columns(cells, header, bits))


def _is_size_line(row: Row, width: int, bits: bool) -> bool:
    """A short line above the data, such as "10 10 7" or "Pattern 1", unless it is a row that lacks values."""
    filled = row.filled
    if len(row.cells) >= width:
        return False
    if len(filled) == 1 or any(number(cell) is None for cell in filled):
        return len(filled) <= 2 and filled[0].isalnum() and (bits or number(filled[0]) != 0)
    return all(cell.isdecimal() for cell in filled) and bits and not all(is_value(cell, bits) for cell in filled)


def _is_faulty_row(row: Row, width: int, bits: bool) -> bool:
    """A row with wrong values must not pass for a header: some of it is right, or it is numbers that repeat."""
    filled = row.filled
    if len(row.cells) != width or len(filled) < 3:
        return False
    if all(number(cell) is not None for cell in set(filled)):
        return len(set(filled)) < len(filled) > 3
    near = [cell for cell in filled if is_value(cell, bits) or (number(cell) is None and _NEAR_NUMBER.fullmatch(cell))]
    return 4 * len(near) >= len(filled)


def _is_numbered_header(rows: list[Row], bits: bool) -> bool:
    """Columns headed 0, 1, 2 and so on. Among real numbers that needs a second sign."""
    cells, below = rows[0].cells, [row.cells for row in rows[1:] if row.filled]
    if not below or not cells:
        return False
    has_corner = not cells[0].strip() or number(cells[0]) is None
    names = [cell for cell in cells[has_corner:] if cell.strip()]
    if not all(cell.strip().isdecimal() for cell in names) or not counts_up(names, 2):
        return False
    if bits:
        return not is_value(names[-1], bits)
    if cells[0].strip() and has_corner:
        return counts_up([row[0] for row in below], 2)
    if has_corner:
        return counts_up([row[0] for row in below], 2) or all(number(row[0]) is None for row in below)
    return number(cells[0]) == 0 and all(re.search(r"[.,]|^$", cell) for cell in below[0])


def _could_head(row: Row, width: int) -> bool:
    """It names the columns. R leaves out the cell above the labels."""
    return len(row.cells) >= max(1, width - 1) and len(row.filled) > width / 2 and len(row.filled) <= width


def _find_columns(rows: list[list[str]], header: list[str], bits: bool) -> tuple[slice, int | None]:
    width = len(rows[0])
    names = header or [""] * width

    def column(at: int) -> list[str]:
        return [text for row in rows if (text := row[at].strip())]

    def is_margin(at: int, inward: int) -> bool:
        if LABEL_NAME.fullmatch(names[at]) or (at == 0 and header and not names[0] and names[1]):
            return True
        cells = column(at)
        if not cells:  # an unknown value only if it is headed like its neighbour
            return bits and not (names[at] and re.sub(r"\d", "", names[at]) == re.sub(r"\d", "", names[at + inward]))
        odd = [cell for cell in cells if not is_value(cell, bits)]
        if any(number(cell) is None for cell in odd):
            return 2 * len(odd) > len(cells) or len(set(odd)) > 2
        # One stray number must stay an error, and so must a table of other numbers.
        is_numbering = all(cell.isdecimal() for cell in cells) and (
            len(set(odd)) > 1 or len(odd) > 3 or counts_up(cells, 3)
        )
        return bits and is_numbering and all(is_value(row[width // 2], bits) for row in rows)

    start, stop = 0, width
    while start < min(stop - 1, _WIDEST_MARGIN) and is_margin(start, 1):
        start += 1
    while stop > max(start + 1, width - _WIDEST_MARGIN) and is_margin(stop - 1, -1):
        stop -= 1

    def merit(at: int) -> tuple[bool, bool, int]:
        cells = column(at)
        telling = len(set(cells)) > 1 or len(cells) == 1
        return telling and not counts_up(cells, 2), bool(LABEL_NAME.fullmatch(names[at])), len(set(cells))

    margins = [at for at in (*range(start), *range(stop, width)) if column(at)]
    return slice(start, stop), max(margins, key=merit, default=None)
