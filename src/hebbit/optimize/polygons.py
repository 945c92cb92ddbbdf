"""`polygon`: a few corners that stand for a closed curve, chosen by the competitive network."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hebbit import checks
from hebbit.drawing import Drawable
from hebbit.optimize import matrices
from hebbit.optimize.budget import Budget
from hebbit.optimize.competitive import CompetitiveNetwork, Outcome, Settings, best_of_restarts, winners
from hebbit.optimize.touring import length_of

_MOST_POINTS = 2000
_SWEEPS = 200
_MOST_COST = 50  # times that of a side between evenly spaced corners


@dataclass(frozen=True, eq=False)
class Polygon(Drawable):
    indices: np.ndarray  # of the corners among the curve's points, rising
    error: float  # the sum of squared distances from the points to the lines of their sides
    curve: np.ndarray = field(repr=False)

    drawn_by = "optimisation.polygon_figure"

    @property
    def corners(self) -> np.ndarray:
        return self.curve[self.indices]


def polygon(curve: Any, corners: int, *, restarts: int = 64, seed: int | None = 0) -> Polygon:
    """Choose `corners` of a closed curve's (x, y) points, which are in order along it."""
    curve = matrices.reals("curve", curve, 2).copy()
    if curve.shape[1] != 2 or not 3 <= len(curve) <= _MOST_POINTS:
        raise ValueError(f"curve must be 3 to {_MOST_POINTS:,} rows of (x, y), but has shape {curve.shape}.")
    points, corners = len(curve), checks.whole("corners", corners, 3, len(curve))
    errors = _chord_errors(curve)
    even = np.arange(corners) * points // corners
    unit = np.mean([length_of(errors, (even + shift) % points) for shift in range(0, points, points // 16 + 1)])
    # Capped, or the first faint output far along the curve would outweigh every near one.
    costs = np.minimum(errors / (unit / corners or 1.0), _MOST_COST)
    network, nothing = CompetitiveNetwork(costs), np.zeros(points)

    def attempt(random: np.random.Generator, *_: Any) -> Outcome | None:
        outputs = np.zeros((corners, points))
        outputs[np.arange(corners), (even + random.integers(points)) % points] = 1
        hot, noise = 10 ** random.uniform(-1, [0.5, 1])
        temperatures = np.geomspace(hot, 1e-4, _SWEEPS)
        settings = Settings(outputs, temperatures, np.ones(_SWEEPS), nothing, nothing + _MOST_COST, nothing, 0.0, noise)
        if (settled := network.cool(settings, random, np.inf, True)) is None:
            return None
        chosen = np.sort(winners(settled[0]))
        return Outcome(length_of(errors, chosen), chosen)

    best, _ = best_of_restarts(attempt, checks.whole("restarts", restarts, 1), Budget(None), seed)
    return Polygon(best.choice, best.score, curve)


def _chord_errors(curve: np.ndarray) -> np.ndarray:
    """[a, b]: the sum of squared distances from the points between a and b, going forward, to the line through both."""
    errors = np.empty((len(curve), len(curve)))
    for start in range(len(curve)):
        x, y = (np.roll(curve, -start, axis=0) - curve[start]).T
        xx, xy, yy, chord = np.cumsum(x * x), np.cumsum(x * y), np.cumsum(y * y), np.hypot(x, y)
        cos, sin = np.divide([x, y], chord, out=np.zeros((2, len(x))), where=chord > 0)
        across = np.where(chord > 0, sin * sin * xx - 2 * sin * cos * xy + cos * cos * yy, xx + yy)
        errors[start] = np.roll(np.maximum(across, 0), start)
    return errors
