"""Fields of exact Hebb weights of any order, from the overlaps with the patterns and with no weights.

With z = pattern * state, a pattern adds x_i e_k(z without z_i) to field i, where the elementary symmetric
polynomial e_k depends only on how many z are +1 and -1. Taking z_i out gives x_i A - s_i B, with
A = e_k + e_(k-2) + ... and B = e_(k-1) + e_(k-3) + ...; an unknown neuron gets x_i e_k.
"""

from typing import NamedTuple

import numpy as np

from hebbit.kernels.compiler import inline, kernel
from hebbit.kernels.layout import LANES
from hebbit.kernels.planes import Planes, count_signs, pack_signs, tally
from hebbit.kernels.vectors import convert, fill, item, load, lowest_bit, mask_bits, store, where


class Overlaps(NamedTuple):
    by_pattern: Planes
    by_neuron: Planes
    totals: np.ndarray  # of each neuron over the patterns
    patterns: int
    neurons: int
    order: int
    # The rest is scratch, which starts as zeros.
    tabled: np.ndarray  # 1 + the number of known neurons that `table` is for
    table: np.ndarray  # A, e_k - A and B, by the number of agreeing neurons
    agreeing: np.ndarray
    factors: np.ndarray  # each pattern's latest A, and e_k - A
    sums: np.ndarray  # patterns.T @ factors
    changes: np.ndarray
    packed: np.ndarray


@inline
def _fill_table(table: np.ndarray, order: int, known: int) -> None:
    for agree in range(known + 1):
        before, latest, same_parity, other_parity = 0, 1, 1, 0
        for degree in range(order):
            following = (2 * agree - known) * latest - (known - degree + 1) * before
            before, latest = latest, following // (degree + 1) if degree else following
            same_parity, other_parity = other_parity + latest, same_parity
        table[0, agree], table[1, agree], table[2, agree] = same_parity, latest - same_parity, other_parity


@inline(forceinline=False)
def _update_sums(memory: Overlaps, kind: int) -> None:
    """Add patterns.T @ (change of the factors): a small change has few bit planes, and one flip has one."""
    changes, packed, sums = memory.changes, memory.packed, memory.sums[kind]
    table, factors = memory.table[kind], memory.factors[kind]
    low = item(table, memory.agreeing[0]) - factors[0]
    for pattern in range(memory.patterns):
        factor = item(table, memory.agreeing[pattern])
        changes[pattern] = factor - factors[pattern]
        factors[pattern] = factor
        low = min(low, changes[pattern])
    used = total = 0
    for pattern in range(memory.patterns):
        changes[pattern] -= low
        used |= changes[pattern]
        total += changes[pattern]
    shift = lowest_bit(used) if used else 0
    words, depth = len(changes) // LANES, 0
    while used >> (shift + depth):
        for word in range(words):
            place = 2 * (depth * words + word)
            packed[place] = 0
            packed[place + 1] = mask_bits((load(changes, word * LANES) & (1 << (shift + depth))) != 0)
        depth += 1
    for start in range(0, len(sums), LANES):
        on = convert(fill(0), sums.dtype)
        for plane in range(depth - 1, -1, -1):
            on = on + on + tally(memory.by_neuron.bits, start * words, words, packed, plane * words)
        store(sums, start, load(sums, start) + ((on + on) << shift) - total + load(memory.totals, start) * low)


@inline(forceinline=False)
def refresh_fields(memory: Overlaps, state: np.ndarray, fields: np.ndarray) -> None:
    """Set the fields to those of a padded state."""
    words = len(state) // LANES
    pack_signs(state, 0, words, memory.packed, 0)
    _, known = count_signs(memory.packed, 0, words)
    if memory.tabled[0] != known + 1:
        memory.tabled[0] = known + 1
        _fill_table(memory.table, memory.order, known)
    for start in range(0, len(memory.agreeing), LANES):
        store(memory.agreeing, start, tally(memory.by_pattern.bits, start * words, words, memory.packed, 0))
    own = 0
    for pattern in range(memory.patterns):
        own += memory.table[2, memory.agreeing[pattern]]
    for kind in range(2 if known < memory.neurons and memory.order > 1 else 1):
        _update_sums(memory, kind)
    for start in range(0, len(state), LANES):
        signs = convert(load(state, start), fields.dtype)
        unknown = load(memory.sums, len(state) + start)
        store(fields, start, load(memory.sums, start) + where(signs == 0, unknown, signs * -own))


@kernel
def add_overlap_fields(memory: Overlaps, states: np.ndarray, out: np.ndarray) -> None:
    fields = np.empty(states.shape[1], memory.sums.dtype)
    for row in range(len(states)):
        refresh_fields(memory, states[row], fields)
        for neuron in range(len(fields)):
            out[row, neuron] += fields[neuron]
