"""The robust rule's inner loops: annealed moves of single weights, sixteen disjoint pairs at a time.

A neuron's `flow` is exp(-gain * margin) for each pattern, signed by the neuron's bit in that pattern.
Neurons stand in groups, one in each lane. A tile pairs two groups lane by lane and then turns the second
by one lane, so that sixteen turns visit every pair between them with no sum across lanes.
"""

import math
from typing import NamedTuple

import numpy as np

from hebbit.kernels.chance import draw_below, stream_of
from hebbit.kernels.compiler import inline, kernel
from hebbit.kernels.vectors import (
    Vec,
    fabs,
    filler,
    fma,
    halted,
    loader,
    lowest_bit,
    mask_bits,
    maximum,
    rotate,
    sign,
    sqrt,
    store,
    where,
)

GROUP = 16
load, fill = loader(GROUP), filler(GROUP)
_ROUNDING = 1e-6  # covers float32's error when one side of a neuron has no flow
_LOG_FLOOR = -40.0


class Sweep(NamedTuple):
    members: np.ndarray  # (groups, GROUP) neurons, -1 for an empty lane
    flows: np.ndarray  # (groups, patterns, GROUP)
    scales: np.ndarray  # (groups, GROUP): each neuron's flows are held relative to this
    weights: np.ndarray
    fixed: np.ndarray  # where a weight may not move; empty if all may
    symmetric: bool
    step: int
    top: int
    gain: float  # times the step
    penalty: np.ndarray  # factor on a neuron's flow for raising a weight w by one step, at [top + w]
    allowances: np.ndarray  # random shares by which a move may raise the loss
    key: np.uint64


@inline
def _log_sums(exponents: np.ndarray, signs: np.ndarray, factor: float) -> tuple[float, float]:
    """log(sum(exp(factor * exponents))) over the on-patterns and over the off-patterns."""
    on_peak = off_peak = -np.inf
    for pattern in range(len(signs)):
        on_peak = max(on_peak, exponents[pattern] if signs[pattern] > 0 else -np.inf)
        off_peak = max(off_peak, exponents[pattern] if signs[pattern] < 0 else -np.inf)
    on = off = 0.0
    for pattern in range(len(signs)):
        is_on = signs[pattern] > 0
        term = math.exp(np.float32(factor * (exponents[pattern] - (on_peak if is_on else off_peak))))
        on, off = on + term * is_on, off + term * (not is_on)
    return factor * on_peak + math.log(on), factor * off_peak + math.log(off)


@inline
def _is_constant(signs: np.ndarray) -> bool:
    total = 0
    for bit in signs:
        total += bit
    return abs(total) == len(signs)


@kernel
def sum_rows(weights: np.ndarray) -> np.ndarray:
    """For each row of int8: the sums of squares and of sizes, and the number that are not 0."""
    sums = np.empty((3, len(weights)), np.int64)
    for row in range(len(weights)):
        squares = sizes = count = np.int32(0)
        for column in range(weights.shape[1]):
            size = np.int32(abs(np.int32(weights[row, column])))
            squares, sizes, count = (
                np.int32(squares + size * size),
                np.int32(sizes + size),
                np.int32(count + (size > 0)),
            )
        sums[0, row], sums[1, row], sums[2, row] = squares, sizes, count
    return sums


@kernel
def fill_flows(
    members: np.ndarray, signs: np.ndarray, fields: np.ndarray, gain: float, flows: np.ndarray, levels: np.ndarray
) -> None:
    """Each neuron's flows at its best bias, scaled to sum to 2, and the log of that scale in `levels`.

    `signs` and `fields` are (neurons, patterns). A neuron that never varies has no loss.
    """
    exponents = np.empty(signs.shape[1])
    for group in range(len(members)):
        for lane in range(GROUP):
            neuron = members[group, lane]
            if neuron < 0 or _is_constant(signs[neuron]):
                levels[group, lane] = -np.inf
                flows[group, :, lane] = 1 if neuron < 0 else signs[neuron, 0]
                continue
            for pattern in range(len(exponents)):
                exponents[pattern] = -gain * signs[neuron, pattern] * fields[neuron, pattern]
            on, off = _log_sums(exponents, signs[neuron], 1.0)
            levels[group, lane] = (on + off) / 2
            for pattern in range(len(exponents)):
                bit = signs[neuron, pattern]
                relative = max(exponents[pattern] - (on if bit > 0 else off), _LOG_FLOOR)
                flows[group, pattern, lane] = bit * math.exp(np.float32(relative))


@kernel
def balance_biases(signs: np.ndarray, fields: np.ndarray, gain: float, biases: np.ndarray) -> None:
    """The bias that balances each neuron's flows, over clean fields and those of cues with 10% flips."""
    exponents = np.empty(signs.shape[1])
    for neuron in range(len(signs)):
        if _is_constant(signs[neuron]):
            continue
        for pattern in range(len(exponents)):
            exponents[pattern] = -gain * signs[neuron, pattern] * fields[neuron, pattern]
        on, off = _log_sums(exponents, signs[neuron], 1.0)
        noisy_on, noisy_off = _log_sums(exponents, signs[neuron], 0.8)
        biases[neuron] = (np.logaddexp(on, noisy_on) - np.logaddexp(off, noisy_off)) / (2 * gain)


@inline
def move_losses(total: Vec, tilt: Vec, along: Vec, across: Vec, cosh: float, sinh: float) -> tuple[Vec, Vec, Vec]:
    """A neuron's loss now, and after raising or lowering one weight.

    The arguments sum its flow over the patterns: plain, times its own bit, times both bits, times the other's.
    """
    inverse = 1 / maximum(total, 1e-30)
    on, off = 1 + tilt * inverse, 1 - tilt * inverse
    on_shift, off_shift = (along + across) * inverse * sinh, (along - across) * inverse * sinh
    return (
        total * _geometric_mean(on, off),
        total * _geometric_mean(on * cosh - on_shift, off * cosh - off_shift),
        total * _geometric_mean(on * cosh + on_shift, off * cosh + off_shift),
    )


@inline
def _geometric_mean(on: Vec, off: Vec) -> Vec:
    slack = (on + off) * _ROUNDING
    return sqrt(maximum(on + slack, 0) * maximum(off + slack, 0))


@inline
def _gather_penalties(sweep: Sweep, left: int, right: int, penalties: np.ndarray) -> None:
    """For each turn and lane, the factor for raising and for lowering that weight; infinite if it cannot."""
    for lane in range(GROUP):
        target = sweep.members[left, lane]
        for turn in range(GROUP):
            source = sweep.members[right, (lane + turn) % GROUP]
            if target < 0 or source < 0 or (len(sweep.fixed) and sweep.fixed[target, source]):
                penalties[turn, 0, lane] = penalties[turn, 1, lane] = np.inf
            else:
                weight = sweep.weights[target, source]
                penalties[turn, 0, lane] = sweep.penalty[sweep.top + weight]
                penalties[turn, 1, lane] = sweep.penalty[sweep.top - weight]


@inline
def _move_weights(sweep: Sweep, left: int, right: int, turn: int, moved: int, raised: int) -> None:
    while moved:
        lane = lowest_bit(moved)
        moved &= moved - 1
        target, source = sweep.members[left, lane], sweep.members[right, (lane + turn) % GROUP]
        sweep.weights[target, source] += sweep.step if raised >> lane & 1 else -sweep.step
        if sweep.symmetric:
            sweep.weights[source, target] = sweep.weights[target, source]


@inline
def _anneal_tile(sweep: Sweep, left: int, right: int, penalties: np.ndarray) -> None:
    _gather_penalties(sweep, left, right, penalties)
    mine, theirs = sweep.flows[left], sweep.flows[right]
    cosh, sinh = math.cosh(sweep.gain), math.sinh(sweep.gain)
    zero = fill(np.float32(0))
    scale = load(sweep.scales, left * GROUP)
    other_scale = load(sweep.scales, right * GROUP) * np.float32(sweep.symmetric)
    stream = stream_of(sweep.key, left * len(sweep.members) + right)
    keep, shift = zero + 1, zero
    # Each pass applies the last turn's moves, turns the second group, and sums for the next.
    for turn in range(GROUP + 1):
        other_keep, other_shift = (keep, shift) if sweep.symmetric else (zero + 1, zero)
        total = tilt = along = across = other_total = other_tilt = other_along = other_across = zero
        for start in range(0, mine.size, GROUP):
            flow, other = load(mine, start), load(theirs, start)
            bit = sign(flow)
            both = bit * sign(other)
            flow, other = flow * fma(both, shift, keep), other * fma(both, other_shift, other_keep)
            if turn:
                other = rotate(other)
            store(mine, start, flow)
            store(theirs, start, other)
            other_bit, size, other_size = sign(other), fabs(flow), fabs(other)
            total, tilt = total + size, tilt + flow
            along, across = fma(flow, other_bit, along), fma(size, other_bit, across)
            other_total, other_tilt = other_total + other_size, other_tilt + other
            other_along, other_across = fma(other, bit, other_along), fma(other_size, bit, other_across)
        if turn == GROUP:
            break
        now, up, down = move_losses(total, tilt, along, across, cosh, sinh)
        other_now, other_up, other_down = move_losses(other_total, other_tilt, other_along, other_across, cosh, sinh)
        up_penalty, down_penalty = load(penalties, 2 * turn * GROUP), load(penalties, (2 * turn + 1) * GROUP)
        up = up_penalty * (scale * up + other_scale * other_up)
        down = down_penalty * (scale * down + other_scale * other_down)
        stream, start = draw_below(stream, len(sweep.allowances) - GROUP)
        allowed = (scale * now + other_scale * other_now) * load(sweep.allowances, start)
        raises = up < down
        moves = where(raises, up, down) < allowed
        factor = where(raises, up_penalty, down_penalty)
        keep = where(moves, factor * cosh, 1)
        shift = where(moves, factor * where(raises, np.float32(-sinh), sinh), 0)
        _move_weights(sweep, left, right, turn, mask_bits(moves), mask_bits(raises))
        other_scale = rotate(other_scale)


@kernel
def anneal_tiles(sweep: Sweep, left_groups: np.ndarray, right_groups: np.ndarray, halt: np.ndarray) -> None:
    """Offer a move to every weight between two ranges of groups, or within one if they are the same."""
    penalties = np.empty((GROUP, 2, GROUP), np.float32)
    for left in range(left_groups[0], left_groups[1]):
        for right in range(max(left + 1, right_groups[0]), right_groups[1]):
            if halted(halt):
                return
            for way in range(1 if sweep.symmetric else 2):
                _anneal_tile(sweep, right if way else left, left if way else right, penalties)
