"""Hebb weights by counting bits, quantized as they are made."""

import numpy as np

from hebbit.kernels.compiler import kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.planes import tally
from hebbit.kernels.vectors import convert, item, load, store, where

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
    The tie bits have a type that holds any index into the table.
    """
    words, width = columns.shape[2], out.shape[1]
    cuts, outputs = np.empty(_MOST_COMPARES + 1, column_ties.dtype), np.empty(_MOST_COMPARES + 1, table.dtype)
    steps = 0
    for index in range(1, len(table)):
        if table[index] != table[index - 1] and steps <= _MOST_COMPARES:
            cuts[steps], outputs[steps] = index, table[index]
            steps += 1
    indices = np.empty(width, column_ties.dtype)
    for row in range(len(out)):
        tie = own_ties[row]
        for start in range(0, width, LANES):
            agree = convert(tally(columns, start * words, words, own, row * words), indices.dtype)
            store(indices, start, agree + agree + (load(column_ties, start) ^ tie))
        if steps > _MOST_COMPARES:
            for column in range(width):
                out[row, column] = item(table, indices[column])
            continue
        out[row] = table[0]
        for step in range(steps):
            cut, output = cuts[step], outputs[step]
            for start in range(0, width, LANES):
                place = row * width + start
                store(out, place, where(load(indices, start) >= cut, output, load(out, place)))
