"""Hebb weights by counting bits, quantized as they are made."""

import numpy as np

from hebbit.kernels.compiler import kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.planes import tally
from hebbit.kernels.vectors import convert, fill, item, load, store, where

_MOST_COMPARES = 24  # beyond so many thresholds a table is faster


@kernel
def hebb_rows(
    own: np.ndarray,
    own_ties: np.ndarray,
    columns: np.ndarray,
    column_ties: np.ndarray,
    table: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[r, c] = table[2 * (patterns in which row r and column c agree) + (their tie bits differ)].

    `own` is each row's packed signs over the patterns, and `columns` the columns' bit plane.
    """
    words, width = columns.shape[2], out.shape[1]
    cuts = np.empty(_MOST_COMPARES + 1, np.int32)
    steps = 0
    for index in range(1, len(table)):
        if table[index] != table[index - 1] and steps <= _MOST_COMPARES:
            cuts[steps] = index
            steps += 1
    indices = np.empty(width, np.int32)
    for row in range(len(out)):
        for start in range(0, width, LANES):
            agree = convert(tally(columns, start * words, words, own, row * words), np.int32)
            store(indices, start, agree + agree + (load(column_ties, start) ^ own_ties[row]))
        if steps > _MOST_COMPARES:
            for column in range(width):
                out[row, column] = item(table, indices[column])
            continue
        for start in range(0, width, LANES):
            index, weights = load(indices, start), fill(table[0])
            for step in range(steps):
                weights = where(index >= item(cuts, step), item(table, item(cuts, step)), weights)
            store(out, row * width + start, weights)
