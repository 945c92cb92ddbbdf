"""First-order weights packed for adding one neuron's row to all fields."""

from typing import NamedTuple

import numpy as np

from hebbit.kernels.compiler import inline, kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.vectors import convert, fill, load, lowest_bit, store


class Rows(NamedTuple):
    """Row a holds the weights out of neuron a, each low + (code << shift), in codes of `width` bits.

    A vector of words holds several runs of 32 codes, one above the other, so a shift and a mask give a run.
    """

    words: np.ndarray
    width: int
    low: int
    shift: int


@kernel
def pack_rows(packed: Rows, first: int, rows: np.ndarray) -> None:
    """Write padded `rows` from row `first` on."""
    words, columns = packed.words, rows.shape[1]
    mask = (1 << packed.width) - 1
    for row in range(len(rows)):
        column = 0
        for start in range(0, words.shape[1], LANES):
            word = convert(fill(0), words.dtype)
            used = 0
            while used < 8 * words.itemsize and column < columns:
                codes = (load(rows, row * columns + column) - packed.low) >> packed.shift
                word |= (convert(codes, words.dtype) & mask) << used
                used += packed.width
                column += LANES
            store(words, (first + row) * words.shape[1] + start, word)


@inline
def add_row(packed: Rows, neuron: int, change: int, fields: np.ndarray) -> None:
    """fields += change * (weights out of `neuron`)."""
    words = packed.words
    own = fields[neuron]
    gain, offset, mask = change << packed.shift, change * packed.low, (1 << packed.width) - 1
    start, column = neuron * words.shape[1], 0
    span = (LANES * 8 * words.itemsize) >> lowest_bit(packed.width)
    while column < len(fields):
        word = load(words, start)
        stop = min(column + span, len(fields))
        while column < stop:
            store(fields, column, load(fields, column) + offset + convert(word & mask, fields.dtype) * gain)
            word >>= packed.width & (8 * words.itemsize - 1)
            column += LANES
        start += LANES
    fields[neuron] = own  # even levels have no code for the zero on the diagonal
