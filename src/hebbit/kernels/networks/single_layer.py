"""Online rules for one layer. `weights` has a row for each unit, with the bias last; `order` lists the rows to show."""

import numpy as np

from hebbit.kernels.compiler import inline, kernel
from hebbit.kernels.networks.activations import activate, slope
from hebbit.kernels.vectors import filler, fma, item, lane_sum, loader, store

_STEP = 8
_load, _fill = loader(_STEP), filler(_STEP)


@inline
def _dot(left: np.ndarray, at: int, right: np.ndarray, to: int, count: int) -> float:
    even = odd = _fill(0.0)
    paired = count & -(2 * _STEP)
    for place in range(0, paired, 2 * _STEP):
        even = fma(_load(left, at + place), _load(right, to + place), even)
        odd = fma(_load(left, at + place + _STEP), _load(right, to + place + _STEP), odd)
    if count & _STEP:
        even = fma(_load(left, at + paired), _load(right, to + paired), even)
    rest = 0.0
    for place in range(count & -_STEP, count):
        rest += item(left, at + place) * item(right, to + place)
    return lane_sum(even + odd) + rest


@inline
def _add(weights: np.ndarray, unit: int, factor: float, source: np.ndarray, at: int, count: int) -> None:
    to = unit * weights.shape[1]
    for place in range(0, count & -_STEP, _STEP):
        store(weights, to + place, _load(weights, to + place) + _load(source, at + place) * factor)
    for place in range(count & -_STEP, count):
        weights[unit, place] += factor * item(source, at + place)


@inline
def _four_dots(weights: np.ndarray, at: int, inputs: np.ndarray, rows: tuple[int, int, int, int]) -> tuple[float, ...]:
    count = inputs.shape[1]
    first = second = third = fourth = _fill(0.0)
    for place in range(0, count & -_STEP, _STEP):
        part = _load(weights, at + place)
        first = fma(part, _load(inputs, rows[0] * count + place), first)
        second = fma(part, _load(inputs, rows[1] * count + place), second)
        third = fma(part, _load(inputs, rows[2] * count + place), third)
        fourth = fma(part, _load(inputs, rows[3] * count + place), fourth)
    return lane_sum(first), lane_sum(second), lane_sum(third), lane_sum(fourth)


@kernel
def perceptron_pass(
    weights: np.ndarray, inputs: np.ndarray, units: np.ndarray, order: np.ndarray, rate: float, bias_input: float
) -> int:
    """Rosenblatt's rule, where unit `units[row]` should fire and no other. Returns the number of corrections."""
    count, last, corrections = inputs.shape[1], len(order) - 1, 0
    # Corrections are rare, so four rows share one reading of the weights until there is one.
    for first in range(0, len(order), 4):
        rows = order[first], order[min(first + 1, last)], order[min(first + 2, last)], order[min(first + 3, last)]
        for unit in range(len(weights)):
            at, corrected = unit * weights.shape[1], False
            sums = _four_dots(weights, at, inputs, rows)
            for turn in range(min(4, len(order) - first)):
                row = rows[turn]
                done, field = (0, 0.0) if corrected else (count & -_STEP, sums[turn])
                if done < count:
                    field += _dot(weights, at + done, inputs, row * count + done, count - done)
                wanted = 1.0 if units[row] == unit else -1.0
                if (field + weights[unit, count]) * wanted <= 0:
                    _add(weights, unit, rate * wanted, inputs, row * count, count)
                    weights[unit, count] += rate * wanted * bias_input
                    corrections, corrected = corrections + 1, True
    return corrections


@kernel
def delta_pass(
    weights: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    activation: int,
    rate: float,
    normalised_rate: float,
    bias_input: float,
) -> float:
    """The delta rule, at the smaller of `rate` and `normalised_rate` / |x|². Returns the sum of squared errors."""
    count, total = inputs.shape[1], 0.0
    for row in order:
        step = rate
        if normalised_rate < np.inf:
            energy = _dot(inputs, row * count, inputs, row * count, count) + bias_input
            step = min(rate, normalised_rate / energy) if energy > 0 else 0.0
        for unit in range(len(weights)):
            field = _dot(weights, unit * weights.shape[1], inputs, row * count, count) + weights[unit, count]
            output = activate(activation, field)
            error = item(targets, row * len(weights) + unit) - output
            change = error * (step * slope(activation, field, output) if activation else step)
            _add(weights, unit, change, inputs, row * count, count)
            weights[unit, count] += change * bias_input
            total += error * error
    return total


@kernel
def hebb_pass(weights: np.ndarray, inputs: np.ndarray, order: np.ndarray, rate: float, oja: bool) -> None:
    """Hebb's rule on the units' own outputs, with no bias. In Oja's form, each learns what those before it leave."""
    count = inputs.shape[1]
    rest = np.empty((1, count))
    for row in order:
        rest[0, :] = 0
        _add(rest, 0, 1.0, inputs, row * count, count)
        for unit in range(len(weights)):
            output = _dot(weights, unit * count, inputs, row * count, count)
            if oja:
                _add(rest, 0, -output, weights, unit * count, count)
            _add(weights, unit, rate * output, rest, 0, count)
