"""Weights of order k >= 2, as one slice for each neuron a: what a change of a does to every field.

Row (a, i), column T of the planes is the weight from the inputs T + {a} to neuron i, or 0 if an index
repeats. The sets T of k - 1 neurons stand in colexicographic order, so those below a come first.
"""

from typing import NamedTuple

import numpy as np

from hebbit.kernels.compiler import inline, kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.planes import Planes, block_product, count_signs, pack_signs
from hebbit.kernels.vectors import halted, load, popcount, store


class Slices(NamedTuple):
    planes: Planes
    choose: np.ndarray  # choose[r, n] is C(n, r), for r < k and n <= N
    products: np.ndarray  # scratch: the state's products over sets of each size
    packed: np.ndarray  # scratch: those of size k - 1 as bits


@inline
def _pack_products(slices: Slices, state: np.ndarray) -> None:
    choose, products = slices.choose, slices.products
    words, neurons = slices.planes.bits.shape[2], choose.shape[1] - 1
    if len(choose) == 2:
        pack_signs(state, 0, words, slices.packed, 0)
        return
    products[0] = 1
    smaller, start = 0, LANES
    for size in range(1, len(choose)):
        for top in range(size - 1, neurons):
            # A vector may overrun its run; the next run, or the zeros below, then overwrite that.
            for place in range(0, choose[size - 1, top], LANES):
                store(products, start + choose[size, top] + place, load(products, smaller + place) * state[top])
        smaller, start = start, start + choose[size, neurons] + LANES
        store(products, start - LANES, load(products, 0) * 0)
    pack_signs(products, smaller, words, slices.packed, 0)


@inline
def _add(slices: Slices, neuron: int, gain: int, words: int, minus: int, known: int, fields: np.ndarray) -> None:
    size = len(fields) // LANES
    for block in range(size):
        product = block_product(slices.planes, neuron * size + block, words, slices.packed, 0, minus, known, fields)
        store(fields, block * LANES, load(fields, block * LANES) + product * gain)


@inline(forceinline=False)
def add_slice(slices: Slices, neuron: int, change: int, state: np.ndarray, fields: np.ndarray) -> None:
    """Update the fields for a `change` in the state of `neuron`."""
    words = slices.planes.bits.shape[2]
    _pack_products(slices, state)
    minus, known = count_signs(slices.packed, 0, words)
    _add(slices, neuron, change, words, minus, known, fields)


@kernel
def add_slice_fields(slices: Slices, states: np.ndarray, out: np.ndarray, halt: np.ndarray) -> None:
    """Add each padded state's fields. Every input set counts once: in the slice of its highest neuron."""
    packed, below = slices.packed, slices.choose[-1]
    for row in range(len(states)):
        state, fields = states[row], out[row]
        _pack_products(slices, state)
        whole = minus = known = 0
        for neuron in range(len(slices.choose) - 1, len(below) - 1):
            if halted(halt):
                return
            last = (below[neuron] - 1) // LANES
            more_minus, more_known = count_signs(packed, whole, last - whole)
            whole, minus, known = last, minus + more_minus, known + more_known
            kept = packed[2 * last + 1]
            tail = kept & ((1 << (below[neuron] - last * LANES)) - 1)
            packed[2 * last + 1] = tail
            tail_minus = popcount(tail & packed[2 * last])
            _add(slices, neuron, state[neuron], last + 1, minus + tail_minus, known + popcount(tail), fields)
            packed[2 * last + 1] = kept


@kernel
def scatter_terms(planes: Planes, choose: np.ndarray, indices: np.ndarray, values: np.ndarray, symmetric: bool) -> None:
    """Write terms into planes that hold zeros. A symmetric term feeds each of its neurons, another its first."""
    bits, members = planes.bits, indices.shape[1]
    size = len(bits) // (choose.shape[1] - 1)
    zero = -planes.low >> planes.shift
    for term in range(len(values)):
        toggles = ((values[term] - planes.low) >> planes.shift) ^ zero
        for target in range(members if symmetric else 1):
            block, lane = divmod(indices[term, target], LANES)
            for source in range(members):
                if source == target:
                    continue
                column = placed = 0
                for other in range(members):
                    if other != source and other != target:
                        placed += 1
                        column += choose[placed, indices[term, other]]
                word, bit = divmod(column, LANES)
                for plane in range(bits.shape[1]):
                    bits[indices[term, source] * size + block, plane, word, lane] ^= (toggles >> plane & 1) << bit
