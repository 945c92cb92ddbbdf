"""The clocks that the Verilog core takes for each cue, exactly, without simulating it.

They run from the edge that takes the cue's first byte to the one that takes the answer's last, with neither
stream ever waiting. The exported testbench checks them.
"""

import numpy as np

from hebbit.hardware.storage import Storage
from hebbit.weights.engine import step_limit

_SHORTEST_PASS = 4
_BYTE_CLOCKS = 9
_CONSTANT_CLOCKS = 3


def recall_cycles(storage: Storage, cues: np.ndarray) -> np.ndarray:
    circuit = storage.circuit
    states, scans = circuit.with_unknown(cues), 0
    flips, skips = np.zeros((2, len(cues)), np.int64)
    if circuit.pair:
        flips, scans = _complete(storage, states), 2
    if circuit.update == "greedy":
        skips = _descend(storage, states, flips)
    else:
        _sweep(storage, states, flips)
    second_order = circuit.triples is not None
    row_clocks = max(storage.words, _SHORTEST_PASS)
    more_rows = second_order * (circuit.slots - 1) * row_clocks
    search = storage.words + 5 + (storage.lanes - 1).bit_length() + circuit.pair
    return (
        _load(storage, cues, row_clocks, more_rows)
        + search
        + scans * (2 + second_order + search)
        + flips * (1 + second_order + more_rows + search)
        + skips * _CONSTANT_CLOCKS
        + 1
        + circuit.answer_bytes * _BYTE_CLOCKS
    )


def _load(storage: Storage, cues: np.ndarray, row_clocks: int, more_rows: int) -> np.ndarray:
    """When the first scan starts. The cue comes in while the lanes add rows, and waits only for a full queue."""
    circuit = storage.circuit
    second_order = circuit.triples is not None
    differs = (cues != circuit.reference[: circuit.cue_bits]) & circuit.is_connected[: circuit.cue_bits]
    next_bit, queue_free, lanes_free = np.ones((3, len(cues)), np.int64)
    for position, asks in enumerate([*differs.T, np.ones(len(cues), bool)]):
        taken = np.maximum(next_bit + 1, queue_free)
        started = np.maximum(taken + second_order, lanes_free)
        lanes_free = np.where(asks, started + more_rows + row_clocks, lanes_free)
        queue_free = np.where(asks, started + more_rows + 1 if second_order else lanes_free, queue_free)
        new_byte = position % 8 == 7 and position < circuit.cue_bits - 1
        next_bit = np.where(asks, taken + 1, next_bit + 1 + new_byte)
    return started


def _complete(storage: Storage, states: np.ndarray) -> np.ndarray:
    """Fill in each state's value as Python does, which does not say how many moves that takes."""
    circuit, network = storage.circuit, storage.circuit.memory.network
    each, free = np.arange(len(states)), np.flatnonzero(circuit.reference == 0)
    for _ in free:
        fields = network.fields(states)
        surest = np.where(states == 0, np.abs(fields), -1).argmax(axis=1)
        states[each, surest] = np.where(fields[each, surest] > 0, 1, -1)
    moves = np.full(len(states), np.count_nonzero(circuit.is_connected[free]))
    for _ in range(step_limit("greedy", circuit.neurons)):
        margins = (states * network.fields(states))[:, free]
        moving = margins.min(axis=1) < 0
        if not moving.any():
            break
        states[moving, free[margins[moving].argmin(axis=1)]] *= -1
        moves += moving
    return moves


def _descend(storage: Storage, states: np.ndarray, flips: np.ndarray) -> np.ndarray:
    """Count the greedy flips of connected neurons. Gives the constants that the core has to look at."""
    circuit, constants = storage.circuit, storage.constants
    passed, running = np.zeros(len(states), np.int64), np.arange(len(states))
    reach = np.zeros(circuit.neurons, np.int64)
    reach[constants] = np.arange(1, len(constants) + 1)
    for step in range(circuit.most_steps):
        if not len(running):
            break
        margins = states[running] * circuit.memory.network.fields(states[running])
        if step <= circuit.most_steps - len(constants):
            busy = margins[:, circuit.connected].min(axis=1) < 0
        else:
            busy = margins.min(axis=1) < 0
            passed[running[~busy]] = len(constants)
        running, margins = running[busy], margins[busy]
        worst = margins.argmin(axis=1)
        keys = (margins.min(axis=1).astype(np.int64) << storage.slot_bits) + np.searchsorted(circuit.connected, worst)
        before = np.where(circuit.is_connected[worst], np.searchsorted(storage.urgencies, keys, "right"), reach[worst])
        passed[running] = np.maximum(passed[running], before)
        flips[running] += circuit.is_connected[worst]
        states[running, worst] *= -1
    return passed


def _sweep(storage: Storage, states: np.ndarray, flips: np.ndarray) -> None:
    circuit = storage.circuit
    running, earlier = np.arange(len(states)), np.zeros((len(states), circuit.slots), bool)
    for step in range(circuit.most_steps):
        if not len(running):
            break
        after = circuit.memory.network.run(states, circuit.update, max_steps=1).states
        flipped = (after != states)[:, circuit.connected]
        busy = flipped.any(axis=1)
        if circuit.update == "synchronous" and (circuit.most_steps - step) % 2 == 0:
            busy &= (flipped != earlier).any(axis=1)
        running, states, earlier = running[busy], after[busy], flipped[busy]
        flips[running] += earlier.sum(axis=1)
