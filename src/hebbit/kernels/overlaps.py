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
    places: np.ndarray  # the offset and the plane of each pair of words in `packed`


@inline
def _fill_table(table: np.ndarray, order: int, known: int) -> None:
    for agree in range(known + 1):
        before, latest, same_parity, other_parity = 0, 1, 1, 0
        for degree in range(order):
            following = (2 * agree - known) * latest - (known - degree + 1) * before
            before, latest = latest, following // (degree + 1) if degree else following
            same_parity, other_parity = other_parity + latest, same_parity
        table[0, agree], table[1, agree], table[2, agree] = same_parity, latest - same_parity, other_parity


@inline
def _update_sums(memory: Overlaps, kind: int) -> None:
    """Add patterns.T @ (change of the factors): a small change has few bit planes, and one flip has one."""
    changes, packed, places, sums = memory.changes, memory.packed, memory.places, memory.sums[kind]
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
    # One flat list of the pairs of words that are not 0: high planes often hold just the pattern that is near.
    words, count = len(changes) // LANES, 0
    while used:
        plane = lowest_bit(used)
        used &= used - 1
        for word in range(0, words, 2):
            first = mask_bits((load(changes, word * LANES) & (1 << plane)) != 0)
            second = mask_bits((load(changes, word * LANES + LANES) & (1 << plane)) != 0) if word + 1 < words else 0
            if word == words - 1 > 0:
                word, first, second = word - 1, 0, first
            packed[4 * count], packed[4 * count + 1], packed[4 * count + 2], packed[4 * count + 3] = 0, first, 0, second
            places[2 * count], places[2 * count + 1] = word * LANES, plane
            count += (first | second) != 0
    bits = memory.by_neuron.bits
    for start in range(0, len(sums), LANES):
        on = convert(fill(0), sums.dtype)
        for entry in range(count):
            counted = tally(bits, start * words + item(places, 2 * entry), min(words, 2), packed, 2 * entry)
            on += convert(counted, sums.dtype) << fill(item(places, 2 * entry + 1))
        store(sums, start, load(sums, start) + on + on - total + load(memory.totals, start) * low)


@inline(forceinline=False)
def refresh_fields(memory: Overlaps, state: np.ndarray, fields: np.ndarray, afresh: bool) -> None:
    """Set the fields to those of a padded state, starting from the last state's sums or `afresh`."""
    if afresh:
        for start in range(0, memory.sums.size, LANES):
            store(memory.sums, start, fill(0))
        for start in range(0, memory.factors.size, LANES):
            store(memory.factors, start, fill(0))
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
        refresh_fields(memory, states[row], fields, True)
        for neuron in range(len(fields)):
            out[row, neuron] += fields[neuron]
