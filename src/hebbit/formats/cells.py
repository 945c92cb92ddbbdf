"""Lines of text to cells, and cells to numbers."""

import csv
import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(["", "?", "na", "n/a", "null", "none"], math.nan)
# A spreadsheet's error, such as #REF!, is a cell and no comment, and so is a label that is only the mark.
_COMMENT = re.compile(r"""\s*"?(?!#N/A|#[A-Z/0]+[!?]|[#%]"?[,;\t]\s*"?[-+\d])(#|%|//)""")
_END_COMMENT = re.compile(r'(?<=[\d,;])\s+(#|%|//)\s[^"]*$')
_MOST_LINES_IN_A_CELL = 20
_BAD_BYTE, _MINUS_ONE = 2, ord("1") + 128
_BIT_OF_BYTE = np.full(256, _BAD_BYTE, np.int8)
_BIT_OF_BYTE[[ord("0"), ord("1"), _MINUS_ONE]] = 0, 1, -1


class Row(NamedTuple):
    line: int  # from 1
    cells: list[str]
    comment: str = ""

    @property
    def filled(self) -> list[str]:
        return list(filter(None, map(str.strip, self.cells)))


@functools.lru_cache(4096)
def number(cell: str) -> float | None:
    """A cell's value: NaN if it is empty or unknown, and None if it is a word."""
    text = unicodedata.normalize("NFKC", cell).strip().lower()
    if text in _WORDS:
        return _WORDS[text]
    try:
        return None if "_" in text else float(text.replace("\N{MINUS SIGN}", "-").replace(",", "."))
    except ValueError:
        return None


def is_value(cell: str, bits: bool) -> bool:
    """Whether a cell can be part of a pattern: any number or, with `bits`, only -1, 0 and 1. Or it is unknown."""
    value = number(cell)
    return value is not None and (not bits or value in (-1, 0, 1) or math.isnan(value))


def title_text(line: str) -> str:
    """A title without its comment mark and ornaments."""
    text = re.sub(r"^(#+|%+|//)\s*(?=[^\s#%])", "", line.strip())
    return text.strip("=-*#:[] \t") or (text if len(text) == 1 else "")


def whole_numbers(line: str) -> list[int]:
    """The numbers that a header line starts with."""
    start = re.match(r"[\s#]*((\d{1,9}([\s,;x]+|$))*)", line)
    return [int(part) for part in re.findall(r"\d+", start[1])] if start else []


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[Row]:
    """A row for each line, empty ones too. The separator " " stands for any run of spaces and tabs."""
    lines, at = text.removesuffix("\n").split("\n") if text else [], 0
    while at < len(lines):
        content, line, at = lines[at], first_line + at, at + 1
        if is_comment(content):
            yield Row(line, [], content.strip())
            continue
        if "#" in content or "%" in content or "//" in content:
            content = _END_COMMENT.sub("", content)
        row = content.split(None if separator == " " else separator)
        if '"' in content:
            quoted = [content, *lines[at : at + _MOST_LINES_IN_A_CELL]]
            if separator == " ":
                quoted = [part.replace("\t", " ").strip() for part in quoted]
            reader = csv.reader(
                (f"{part}\n" for part in quoted), delimiter=separator, skipinitialspace=True, strict=True
            )
            with suppress(csv.Error):  # a stray quote is then a character like any other, and swallows no rows
                row = next(reader)
                at += reader.line_num - 1
        yield Row(line, row)


def find_separator(sample: str) -> str:
    """The one that cuts the text into the most numbers and the fewest words."""
    if re.fullmatch(r"\s*(-?[01],0+\s*?\n\s*){4,}", sample + "\n") and not re.search(r"0[ \t]+\S", sample):
        return ";"  # one value a line, with a decimal comma

    def score(separator: str) -> float:
        total = 0.0
        for row in split_rows(sample, separator):
            numbers = [number(cell) for cell in row.filled]
            words = numbers.count(None)
            total += max(0, len(numbers) - 1.4 * words) + (not words and len(row.cells) > 1) / 100
        return total

    return max([mark for mark in "\t;,|" if mark in sample] + [" "], key=score)


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def may_have_gaps(text: str) -> bool:
    """Empty lines or comments. Searching for one character is many times quicker than for two."""
    ends = np.frombuffer(text.encode(), np.uint8) == ord("\n")
    return bool(ends[0] or (ends[1:] & ends[:-1]).any()) or "#" in text or "%" in text or "/" in text


def cut_margins(text: str, separator: str, left: int, right: int) -> list[Sequence[str]] | None:
    """As columns: the first `left` cells of each line, its middle, and its last `right` cells. None if any lacks."""
    if separator == " ":
        edge, between, cell = r"[ \t]*", r"[ \t]+", r'("(?:[^"\n]|"")*"|[^"\s]+)'
    else:
        edge, between, cell = "", re.escape(separator), rf'("(?:[^"\n]|"")*"|[^"\n{separator}]*)'
    rows = re.findall(f"(?m)^{edge}{(cell + between) * left}(.*){(between + cell) * right}{edge}$", text[:-1])
    return list(zip(*rows, strict=True)) if len(rows) == text.count("\n") else None


def unquoted(cells: Iterable[str]) -> list[str]:
    return [(cell[1:-1].replace('""', '"') if cell[:1] == '"' else cell).strip() for cell in cells]


def parse_plain(text: str, separator: str, width: int) -> np.ndarray | None:
    """Quickly, lines that are each `width` numbers and nothing else; or None. The text ends with a line end."""
    if '"' in text:
        parts = text.split('"')
        if len(parts) % 2 == 0 or re.search(f"[{separator}\n]", "".join(parts[1::2])):
            return None
        text = "".join(parts)
    if "?" in text:
        text = text.replace("?", "nan")
    if (values := _parse_single_digits(text, separator, width)) is not None:
        return values
    if separator != "," and "," in text:
        text = text.replace(",", ".")
    if "e" in (start := text[:4096].lower()) and ("true" in start or "false" in start):
        text = text.lower().replace("true", "1").replace("false", "0")
        if (values := _parse_single_digits(text, separator, width)) is not None:
            return values
    lines = text.split("\n")[:-1]
    if not lines[0].strip():
        return None
    try:
        values = np.loadtxt(lines, delimiter=None if separator == " " else separator, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape == (len(lines), width) else None


def _parse_single_digits(text: str, separator: str, width: int) -> np.ndarray | None:
    """With each minus folded into its digit, a table of -1, 0 and 1 has a value at every second byte."""
    if not text.isascii() or "." in text[:64]:
        return None
    data = np.frombuffer(text.encode(), np.uint8)
    if "-" in text:
        folded = data.copy()
        folded[1:] |= (data[:-1] == ord("-")).view(np.uint8) * np.uint8(128)
        data = np.frombuffer(folded.tobytes().translate(None, b"-"), np.uint8)
    if len(data) % (2 * width):
        return None
    rows = data.reshape(-1, 2 * width)
    if (rows[:, -1] != ord("\n")).any() or (rows[:, 1:-1:2] != ord(separator)).any():
        return None
    values = _BIT_OF_BYTE.take(rows[:, ::2])
    return None if values.max() == _BAD_BYTE else values
