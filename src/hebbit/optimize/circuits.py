"""The continuous network as Hopfield and Tank built it: amplifiers with sigmoid outputs, and resistors between them."""

import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hebbit import checks, progress
from hebbit.drawing import Drawable
from hebbit.optimize import matrices
from hebbit.optimize.budget import Budget
from hebbit.optimize.competitive import Outcome, winners
from hebbit.optimize.touring import length_of

_MOST_BITS = 32
_MOST_CITIES = 100
_STEPS_OF_1985 = 2000


def settle(
    currents: Callable[[np.ndarray], np.ndarray], potentials: np.ndarray, gain: Any, step: float, steps: int
) -> np.ndarray:
    """Integrate du/dt = currents(V) - u in place, with V = (1 + tanh(gain u)) / 2, and give the last V."""
    outputs = (1 + np.tanh(gain * potentials)) / 2
    for _ in range(steps):
        potentials += step * (currents(outputs) - potentials)
        outputs = (1 + np.tanh(gain * potentials)) / 2
    return outputs


@dataclass(frozen=True, eq=False)
class Conversion(Drawable):
    """What the A/D converter made of its input."""

    inputs: np.ndarray
    code: np.ndarray  # an integer for each input
    bits: np.ndarray = field(repr=False)  # the amplifiers' outputs along a last axis, the lowest bit first

    drawn_by = "optimisation.conversion_figure"


def analog_to_digital(values: Any, *, bits: int = 4, annealed: bool = True) -> Conversion:
    """The Tank-Hopfield converter: the nearest of the codes 0 to 2**bits - 1 to each value. Halves round up.

    Its energy has false minima. To avoid them the amplifiers' gains come up in turn, the highest bit's first;
    `annealed=False` starts all at once from zero outputs, and shows the wrong codes that this gives.
    """
    worth = 2.0 ** np.arange(checks.whole("bits", bits, 1, _MOST_BITS))
    values = matrices.reals("values", values).copy()
    # The weights -2**(i + j) and inputs 2**i x - 2**(2i - 1), with each amplifier's row divided by its 2**i.
    weights = np.diag(worth) - worth[:, None]
    level = np.clip(values, -1, 2.0**bits)[..., None]
    inputs = level - worth / 2 + 2.0 ** (bits - 48)  # the offset tips an amplifier that is exactly balanced
    potentials, gains = np.zeros_like(inputs) - (not annealed), np.zeros(bits) + 8 * (not annealed)
    for bit in reversed(range(bits)):
        if annealed:
            # With no gain an amplifier puts out 1/2, so each bit sees the lower ones at their mean.
            gains[bit], potentials[..., bit] = 1e30, 0
        step, steps = (0.5, 3) if annealed else (0.01, 500)
        outputs = settle(lambda outputs: outputs @ weights + inputs, potentials, gains, step, steps)
    on = (outputs > 0.5).astype(np.int64)
    return Conversion(values[()], on @ worth.astype(np.int64), on)


def tour_of_1985(distances: np.ndarray, restarts: int, budget: Budget, seed: int | None) -> tuple[Outcome, np.ndarray]:
    """With the constants of 1985, on distances scaled to those of a unit square."""
    cities = checks.whole("For method='1985', the number of cities", len(distances), 1, _MOST_CITIES)
    scaled = np.float32(distances * (0.5 / (np.abs(distances).mean() or 1.0)))
    random = np.random.default_rng(None if seed is None else checks.whole("seed", seed))

    def currents(outputs: np.ndarray) -> np.ndarray:
        """Axes: restart, stop, city. Three constraints and the tour's length each inhibit."""
        by_stop, by_city = outputs.sum(axis=2, keepdims=True), outputs.sum(axis=1, keepdims=True)
        crowding = by_stop.sum(axis=1, keepdims=True) - (cities + 5)
        travel = np.roll(outputs, 1, axis=1) @ scaled + np.roll(outputs, -1, axis=1) @ scaled.T
        return -500 * (by_stop + by_city - 2 * outputs + travel) - 200 * crowding

    gain, resting = 50.0, math.atanh(2 / cities - 1) / 50
    outcomes: list[Outcome] = []
    with progress.track("Restarting", restarts) as advance:
        while len(outcomes) < restarts and (not outcomes or time.perf_counter() < budget.end):
            count = min(restarts - len(outcomes), 4000 // cities**2 + 1)
            potentials = (resting + random.uniform(-0.1, 0.1, (count, cities, cities)) / gain).astype(np.float32)
            for _ in range(_STEPS_OF_1985 // 50):
                outputs = settle(currents, potentials, gain, 1e-4 / cities, 50)
                if time.perf_counter() > budget.end:
                    break
            for one in outputs:
                order, on = winners(one), one > 0.5
                valid = (on.sum(axis=0) == 1).all() and (on.sum(axis=1) == 1).all()
                outcomes.append(Outcome(length_of(distances, order) if valid else math.inf, order))
            advance(count)
    best = min(outcomes, key=lambda outcome: (outcome.score, length_of(distances, outcome.choice)))
    if best.score == math.inf:
        warnings.warn(
            "The 1985 network settled on no valid tour, so this one follows its strongest outputs. "
            "method='annealed' does far better.",
            stacklevel=3,
        )
    return best, np.array([outcome.score for outcome in outcomes])
