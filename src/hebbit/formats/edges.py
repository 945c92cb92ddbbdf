"""Edge lists as in the G-set: a line "nodes edges", then "i j weight" for each edge, with nodes numbered from 1."""

import io
import itertools
import math
import re
from collections.abc import Iterator

import numpy as np
from scipy import sparse

from hebbit.checks import counted
from hebbit.formats.problem import Problem, check_variables

_COMMENT = re.compile(r"[#%].*|^[ \t]*c(?:[ \t].*)?$", re.MULTILINE)
_AS_SPACES = str.maketrans(',;"', "   ")
_WHOLE = re.compile(r"\+?[0-9]{1,30}(\.0*)?")
_SAMPLE_LINES = 20


def _fields(line: str) -> list[str]:
    line = _COMMENT.sub("", line)
    if ";" in line or "\t" in line:
        line = re.sub(r"(?<=\d),(?=\d)", ".", line)
    return line.translate(_AS_SPACES).split()


def _rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """The number and fields of each line that has any."""
    lines = (match[0] for match in re.finditer(r".*\n?", text))
    return ((number, fields) for number, line in enumerate(lines, 1) if (fields := _fields(line)))


def _is_header(fields: list[str]) -> bool:
    return len(fields) == 2 and all(map(_WHOLE.fullmatch, fields))


def _count(field: str) -> int:
    return int(field.partition(".")[0])


def is_edge_list(text: str, kind: str | None) -> bool:
    """Two numbers above rows of three. Rows of two are points, unless a graph is expected or they fit their header."""
    rows = [fields for _, fields in itertools.islice(_rows(text), _SAMPLE_LINES)]
    if not rows or len(rows[0]) != 2 or not re.match(r"[-+]?\d", rows[0][0]):
        return False
    if 2 * sum(len(row) > 2 for row in rows) >= len(rows) - 1:
        return _is_header(rows[0]) or all(len(row) != 3 or _is_header(row[:2]) for row in rows[1:])
    if not all(map(_is_header, rows)) or (len(rows) == 2 and _count(rows[0][1]) != 1):
        return False
    if kind is not None:
        return kind == "max-cut"
    nodes, edges = map(_count, rows[0])
    if all(1 <= _count(end) <= nodes for row in rows[1:] for end in row) and edges == sum(1 for _ in _rows(text)) - 1:
        raise ValueError("it reads as a graph without weights, and as points. Give kind='max-cut' or kind='tour'")
    return False


def read_edges(text: str, kind: str) -> Problem:
    """A graph or, for kind "qubo", the entries of Q, which may lie on the diagonal and on both of its sides."""
    header_line, header = next(_rows(text))
    if not _is_header(header):
        raise ValueError(
            f"line {header_line} must give the numbers of nodes and edges, but is {' '.join(header)!r:.40}"
        )
    nodes, edges = map(_count, header)
    if nodes == 0:
        raise ValueError(f"line {header_line} announces no nodes")
    check_variables(f"the header on line {header_line}", nodes, edges)
    table = _parse_quickly(text, header_line) if edges else None
    table = _parse_slowly(text) if table is None else table

    def line_of(edge: int) -> int:
        return next(itertools.islice(_rows(text), edge + 1, None))[0]

    if len(table) != edges:
        surplus = f", from line {line_of(edges)} on" if len(table) > edges else ""
        found = f"there are more{surplus}" if surplus else f"the file ends after {len(table):,}"
        raise ValueError(f"line {header_line} announces {counted(edges, 'edge')}, but {found}")
    ends = table[:, :2]
    if (wrong := (ends < 1) | (ends > nodes) | (ends != np.floor(ends))).any():
        edge, end = divmod(int(wrong.argmax()), 2)
        raise ValueError(f"line {line_of(edge)} names node {ends[edge, end]:.15g}, but they count from 1 to {nodes}")
    first, second = (ends.astype(np.int32) - 1).T
    if kind != "qubo":
        if (loops := first == second).any():
            raise ValueError(
                f"line {line_of(int(loops.argmax()))} joins a node to itself. If these are a QUBO's entries, "
                "give kind='qubo'"
            )
        first, second = np.minimum(first, second), np.maximum(first, second)
    weights = table[:, 2] if table.shape[1] == 3 else np.ones(edges)
    matrix = sparse.csr_array((weights, (first, second)), (nodes, nodes))
    if matrix.nnz < edges:
        _, firsts, places = np.unique(first * np.int64(nodes) + second, return_index=True, return_inverse=True)
        again = int(np.argmax(firsts[places] != np.arange(edges)))
        raise ValueError(f"line {line_of(again)} repeats the pair of line {line_of(int(firsts[places[again]]))}")
    return Problem(kind, matrix if kind == "qubo" else matrix + matrix.T)


def _parse_quickly(text: str, header_line: int) -> np.ndarray | None:
    rows = list(itertools.islice(_rows(text), 2))
    if len(rows) < 2:
        return None
    delimiter = "," if "," in text[-200:] else None
    try:
        table = np.loadtxt(io.BytesIO(text.encode()), delimiter=delimiter, skiprows=header_line, ndmin=2)
    except ValueError:
        return None
    return table if table.shape[1] == len(rows[1][1]) in (2, 3) and np.isfinite(table).all() else None


def _parse_slowly(text: str) -> np.ndarray:
    """For odd layouts, and to find a fault's line."""
    weighted = any(len(fields) > 2 for _, fields in _rows(text))
    wanted = "two nodes and a weight" if weighted else "two nodes"

    def values() -> Iterator[float]:
        for line, fields in itertools.islice(_rows(text), 1, None):
            if len(fields) != 2 + weighted:
                raise ValueError(f"line {line} must give {wanted}, but has {counted(len(fields), 'value')}")
            yield from (finite_number(field, line) for field in fields)

    return np.fromiter(values(), float).reshape(-1, 2 + weighted)


def finite_number(field: str, line: int) -> float:
    try:
        value = float(field.replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"line {line} has {field!r:.40} where a finite number belongs")
    return value
