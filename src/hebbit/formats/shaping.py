"""From the array that a file holds to patterns: the rules by which `shape` settles what a file cannot."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from hebbit.patterns import same_pattern, shape_text

Sides = tuple[int, ...]


class Found(NamedTuple):
    """What a parser found in a file."""

    values: np.ndarray
    labels: Sequence[str] = ()  # along the first axis; an empty one stands for none
    how: str = ""  # how the first axis came to count patterns, if the file has settled that
    headings: Sequence[str] = ()  # of a table's columns
    skipped: Sequence[str] = ()  # what else the file holds


def sides_text(shape: Sides) -> str:
    return "x".join(map(str, shape))


def looks_like_a_picture(height: int, width: int) -> bool:
    return height > 1 and width <= 3 * height


def two_readings(one: Sides, other: Sides, total: int) -> ValueError:
    def reading(shape: Sides) -> str:
        count = total // math.prod(shape)
        return f"{'one pattern' if count == 1 else f'{count:,} patterns'} of {shape_text(shape)}"

    return ValueError(
        f"it could be {reading(one)}, or {reading(other)}. "
        f"Choose with shape={sides_text(one)!r} or shape={sides_text(other)!r}"
    )


def shape_in_header(numbers: Collection[int], rows: int, width: int) -> Sides | None:
    """The one shape for which a header's numbers are all sides, the size or the count of the patterns."""
    stated = set(numbers)
    heights = {number // width for number in stated if number % width == 0} | (stated if width in stated else set())
    shapes = [(height, width, rows // height) for height in heights if height and rows % height == 0]
    if (side := math.isqrt(width)) in stated and side * side == width:
        shapes.append((side, side, rows))
    fitting = [(high, wide) for high, wide, count in shapes if stated <= {high, wide, high * wide, count}]
    fitting = [shape for shape in fitting if looks_like_a_picture(*shape) or (shape[1] == width and shape[0] == 1)]
    if (width, width) in fitting and (1, width) not in fitting:
        return width, width  # "10 10 7" is likelier 7 squares than 10 patterns of 7x10
    return fitting[0] if len(fitting) == 1 and fitting[0][0] > 1 else None


def arrange(found: Found, shape: Sides | None) -> Found:
    """The same values with the first axis counting patterns, of `shape` if it is given."""
    values = found.values
    if values.size == 0:
        raise ValueError("it holds no values")
    if found.how or values.ndim > 2:
        return _arrange_batch(found, shape)
    values = np.atleast_2d(values)
    rows, width = values.shape
    if shape is not None:
        return _cut(found._replace(values=values), shape)
    if 1 in (rows, width):
        labels = found.labels if rows == 1 else found.headings
        return found._replace(values=values.reshape(1, -1), labels=labels, how="all the values in one")
    if rows == width and not found.labels and not found.headings:
        raise two_readings((rows, width), (width,), values.size)
    return found._replace(how="one a row")


def _arrange_batch(found: Found, shape: Sides | None) -> Found:
    values, how = found.values, found.how or "along the first axis"
    if shape is None:
        long_sides = [side for side in values.shape[1:] if side != 1]
        is_column = found.how and len(long_sides) == 1
        return found._replace(values=values.reshape(len(values), -1) if is_column else values, how=how)
    if same_pattern(values.shape[1:], shape):
        return found._replace(values=values.reshape(-1, *shape), how=how)
    if not found.how and same_pattern(values.shape[:-1], shape):
        return found._replace(values=np.moveaxis(values, -1, 0).reshape(-1, *shape), how="along the last axis")
    if not found.how and same_pattern(values.shape, shape):
        return found._replace(values=values.reshape(1, *shape), how="all the values in one")
    raise ValueError(f"its patterns are of {shape_text(values.shape[1:])}, not of {shape_text(shape)}")


def _cut(found: Found, shape: Sides) -> Found:
    values, labels, neurons = found.values, found.labels, math.prod(shape)
    rows, width = values.shape
    stacks = neurons % width == 0 and values.size % neurons == 0
    if width == neurons:
        how = "one a row"
    elif values.size == neurons and same_pattern(values.shape, shape):
        how, labels = "all the values in one", found.headings if width == 1 else ()
    elif 1 in (rows, width) and values.size % neurons == 0:
        how, labels = "one after another", ()
    elif stacks and (width == shape[-1] or (len(shape) == 1 and rows != neurons)):
        how, labels = "one below another", labels[:: neurons // width]
        if rows == neurons:
            how += f" (for one a column, give shape={neurons})"
    elif rows == neurons:
        how, values, labels = "one a column", values.T, found.headings
    elif len(shape) == 2 and rows == shape[0] and width % shape[1] == 0:
        how, values, labels = "side by side", values.reshape(rows, -1, shape[1]).swapaxes(0, 1), ()
    else:
        held = f"{values.size:,} values" if 1 in (rows, width) else f"{rows:,} rows of {width:,} values"
        raise ValueError(f"its {held} are not whole patterns of {shape_text(shape)}")
    return found._replace(values=values.reshape(-1, *shape), labels=labels, how=how)
