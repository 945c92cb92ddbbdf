"""`tour`: the travelling salesman."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from hebbit import checks
from hebbit.drawing import Drawable
from hebbit.formats.problem import Problem, check_cities, straight_distances
from hebbit.optimize import matrices
from hebbit.optimize.budget import Budget
from hebbit.optimize.circuits import tour_of_1985
from hebbit.optimize.touring import competitive_tour, length_of

METHODS = "annealed", "1985"
POLISHES = ("2-opt",)


@dataclass(frozen=True, eq=False)
class Tour(Drawable):
    """The shortest round trip found. It starts at city 0 and visits every city once."""

    order: np.ndarray
    length: float
    network_length: float  # before any polish
    seconds: float
    lengths: np.ndarray = field(repr=False)  # of each restart; infinite where the 1985 network settled on no tour
    coordinates: np.ndarray | None = field(repr=False)  # (x, y) for the picture; None if there are only distances
    distances: np.ndarray = field(repr=False)

    drawn_by = "optimisation.tour_figure"


def tour(
    distances: Any = None,
    *,
    coordinates: Any = None,
    seconds: float | None = None,
    restarts: int | None = None,
    method: str = "annealed",
    polish: str | None = None,
    seed: int | None = 0,
) -> Tour:
    """A short round trip, by a continuous Hopfield-Tank network with a neuron for each city and stop.

    `distances` is a square matrix (row to column; a triangle stands for both ways), a `Problem`, or (x, y) rows.
    The budget is `seconds`, or `restarts` for a repeatable run; with neither, a second or two of restarts.
    `method="1985"` is the original network with its fixed penalties. `polish="2-opt"` then undoes crossings.
    """
    budget = Budget(seconds)
    checks.choice("method", method, METHODS)
    if polish not in (None, False):
        checks.choice("polish", "2-opt" if polish is True else polish, POLISHES)
    matrix, coordinates = _map_of(distances, coordinates)
    cities = len(matrix)
    if restarts is not None:
        restarts = checks.whole("restarts", restarts, 1)
    else:
        restarts = 2**62 if budget.limited else int(np.clip(2e6 / cities**2, 2, 400))
    if cities <= 3:
        order = min(np.arange(cities), np.arange(cities)[::-1], key=lambda order: length_of(matrix, order))
        lengths = np.array([length_of(matrix, order)])
    else:
        best, lengths = (tour_of_1985 if method == "1985" else competitive_tour)(matrix, restarts, budget, seed)
        order = best.choice
    network_length = length_of(matrix, order)
    order = _two_opt(matrix, order) if polish else order
    order = np.roll(order, -int(order.argmin()))
    if cities > 2 and order[1] > order[-1] and np.array_equal(matrix, matrix.T):
        order[1:] = order[:0:-1].copy()
    return Tour(order, length_of(matrix, order), network_length, budget.used(), lengths, coordinates, matrix)


def _map_of(distances: Any, coordinates: Any) -> tuple[np.ndarray, np.ndarray | None]:
    if isinstance(distances, Problem):
        if coordinates is None and distances.coordinates is not None:
            coordinates = distances.coordinates[:, :: -1 if distances.geographic else 1]
        distances = distances.matrix
    if distances is None and coordinates is None:
        raise ValueError("A tour needs distances or coordinates.")
    if distances is not None:
        check_cities("distances", distances.shape[0] if sparse.issparse(distances) else 0)
        distances = matrices.as_floats("distances", distances)
        if coordinates is None and distances.shape[1:] == (2,) and len(distances) > 2:
            distances, coordinates = None, distances
    if coordinates is not None:
        coordinates = matrices.reals("coordinates", coordinates, 2).copy()
        check_cities("coordinates", len(coordinates))
    matrix = straight_distances(coordinates) if distances is None else distances.copy()
    matrices.check_square("distances", matrix.shape, " For points, give coordinates=.")
    check_cities("distances", len(matrix))
    if coordinates is not None and len(coordinates) != len(matrix):
        raise ValueError(f"coordinates has {len(coordinates):,} rows, but distances has {len(matrix):,}.")
    np.fill_diagonal(matrix, 0)
    matrices.reals("distances", matrix)
    if not np.tril(matrix).any() or not np.triu(matrix).any():
        matrix = matrix + matrix.T
    return matrix, coordinates


def _two_opt(distances: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Reverse stretches of the tour while that shortens it."""
    ring, improved = np.append(order, order[0]), True
    while improved:
        improved = False
        for first in range(len(order) - 2):
            here, there = ring[first + 1 : -1], ring[first + 2 :]
            legs = distances[here, there]
            turned = distances[there, here] - legs
            old = distances[ring[first], here[0]] + legs
            changes = distances[ring[first], here] + distances[here[0], there] - old + np.cumsum(turned) - turned
            last = int(changes.argmin())
            if changes[last] < -1e-12 * np.abs(old).sum():
                here[: last + 1] = here[last::-1].copy()
                improved = True
    return ring[:-1]
