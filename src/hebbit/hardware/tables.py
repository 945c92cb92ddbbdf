"""The files of a CSV export: integer weights and biases, for programming a crossbar. They hold numbers alone."""

from pathlib import Path

import numpy as np

from hebbit.hardware.circuit import directed_terms
from hebbit.memories.memory import Memory


def _weights_file(name: str, order: int) -> str:
    return f"{name}_weights.csv" if order == 1 else f"{name}_weights_order{order}.csv"


def _text(rows: np.ndarray) -> str:
    line = ",".join(["%d"] * rows.shape[1]) + "\n"
    return "".join(
        line * len(part) % tuple(part.ravel().tolist()) for part in np.array_split(rows, 1 + rows.size // 65536)
    )


def csv_files(memory: Memory, name: str) -> dict[str, str]:
    """The first order is a matrix whose row i feeds neuron i. A higher one lists its non-zero weights."""
    files = {}
    for weights in memory.network.weights:
        if weights.order == 1:
            text = _text(weights.tensor())
        else:
            heading = ",".join(["neuron", *(f"input{place + 1}" for place in range(weights.order)), "weight"])
            text = f"{heading}\n{_text(np.column_stack(directed_terms(weights.terms(), weights.symmetric)))}"
        files[_weights_file(name, weights.order)] = text
    return files | {f"{name}_bias.csv": _text(memory.bias[:, None])}


def csv_fields(folder: Path, name: str, orders: list[int], states: np.ndarray) -> np.ndarray:
    """The fields of these states by the exported files alone."""
    states = states.astype(np.int64)
    fields = np.tile(np.loadtxt(folder / f"{name}_bias.csv", np.int64), (len(states), 1))
    for order in orders:
        lines = (folder / _weights_file(name, order)).read_text().splitlines()[order > 1 :]
        if not lines:
            continue
        table = np.loadtxt(lines, np.int64, delimiter=",", ndmin=2)
        for state, field in zip(states, fields, strict=True):
            if order == 1:
                field += table @ state
            else:
                np.add.at(field, table[:, 0], table[:, -1] * state[table[:, 1:-1]].prod(axis=1))
    return fields
