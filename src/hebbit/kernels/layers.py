"""One layer of a two-layer network, updated for a whole batch. All rows are padded."""

import numpy as np

from hebbit.kernels.compiler import kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.vectors import convert, fill, item, load, mask_bits, store, where


@kernel
def mix_patterns(overlaps: np.ndarray, patterns: np.ndarray, fields: np.ndarray) -> None:
    """fields = overlaps @ patterns, all in one type. Sums may wrap on the way."""
    width, stride, last = fields.shape[1], overlaps.shape[1], len(fields) - 1
    for first in range(0, len(fields), 4):  # four cues share each load
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for start in range(0, width, LANES):
            a = b = c = d = convert(fill(0), fields.dtype)
            for pattern in range(len(patterns)):
                signs = load(patterns, pattern * width + start)
                a += signs * item(overlaps, first * stride + pattern)
                b += signs * item(overlaps, second * stride + pattern)
                c += signs * item(overlaps, third * stride + pattern)
                d += signs * item(overlaps, fourth * stride + pattern)
            store(fields, first * width + start, a)
            store(fields, second * width + start, b)
            store(fields, third * width + start, c)
            store(fields, fourth * width + start, d)


@kernel
def follow_fields(fields: np.ndarray, neurons: int, states: np.ndarray, changed: np.ndarray) -> None:
    """Give each neuron the sign of its field. A zero field keeps the state, or gives -1 if that is unknown."""
    width = states.shape[1]
    for row in range(len(states)):
        flips = 0
        for start in range(0, width, LANES):
            field, old = load(fields, row * width + start), load(states, row * width + start)
            new = where(field > 0, 1, where(field < 0, -1, where(old == 0, -1, old)))
            store(states, row * width + start, new)
            flips |= mask_bits(new != old) & ((1 << min(LANES, neurons - start)) - 1)
        changed[row] = flips != 0
        states[row, neurons:] = 0
