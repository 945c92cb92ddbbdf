"""Tours from the competitive network: a layer for each stop, a neuron for each city, and no penalty to tune."""

import math

import numpy as np

from hebbit.optimize.budget import Budget
from hebbit.optimize.competitive import CompetitiveNetwork, Outcome, Settings, best_of_restarts, compile_kernel, winners

_SWEEPS = 600
_FREEZING = 30  # last sweeps, in which the penalties grow until no city is wanted twice
_PROHIBITIVE = 30  # times a middling distance
_REHEATED = 0.6  # the share of restarts that begin near the best tour so far


def length_of(distances: np.ndarray, order: np.ndarray) -> float:
    return math.fsum(distances[order, np.roll(order, -1)]) if len(order) > 1 else 0.0


def _nearest(costs: np.ndarray, count: int) -> np.ndarray:
    """Each row's `count` lowest, rising, past the infinite diagonal."""
    count = min(count, len(costs) - 1)
    return np.sort(np.partition(costs, count - 1, axis=1)[:, :count], axis=1)


def _reduced(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Costs that rank tours as the distances do, and each city's spacing, both in units of a typical spacing.

    Every tour enters and leaves a city once, so a constant can come off its row and its column. Then a remote
    city is as cheap to visit as any other, and the network has no reason to leave it out.
    """
    costs = distances / (np.abs(distances).max() or 1.0)
    np.fill_diagonal(costs, np.inf)
    costs -= costs.min()
    for _ in range(8):
        costs -= (_nearest(costs, 2).mean(axis=1)[:, None] + _nearest(costs.T, 2).mean(axis=1)) / 2
    # A prohibitive distance, as for a missing road, would drown the others in an average.
    typical = np.median(_nearest(costs, len(costs) // 4 + 9)[:, -1])
    np.minimum(costs, _PROHIBITIVE * typical if typical > 1e-12 else 1.0, out=costs)
    np.fill_diagonal(costs, np.inf)
    near = _nearest(costs, 9)
    near -= near[:, :1]
    spacing = near[:, :4].mean(axis=1)
    np.fill_diagonal(costs, 0)
    # On a lattice the nearest few are equally near, and at repeated points many are.
    unit = max(spacing.mean(), 0.2 * np.median(near[:, -1]), 0.01 * costs.mean(), 1e-14)
    return costs / unit, np.maximum(spacing / unit, 0.3)


def _critical_temperature(costs: np.ndarray) -> float:
    """Below it, equal outputs are unstable: twice the largest eigenvalue of the centred costs, over their number."""
    vector, size = np.random.default_rng(0).standard_normal(len(costs)), 0.0
    for _ in range(12):
        vector = costs @ vector + vector @ costs
        vector -= vector.mean()
        size = float(np.linalg.norm(vector))
        vector /= size or 1.0
    return max(size / len(costs), 0.5)


def competitive_tour(
    distances: np.ndarray, restarts: int, budget: Budget, seed: int | None
) -> tuple[Outcome, np.ndarray]:
    cities = len(distances)
    costs, spacing = _reduced(distances)
    network, critical = CompetitiveNetwork(costs), _critical_temperature(costs)
    even_prices = -costs.mean(axis=0) - costs.mean(axis=1)
    # On a longer ring a city that is wanted twice takes longer to give way.
    stretch = math.sqrt(max(1, cities / 60))
    with budget.sparing_compilation():
        compile_kernel()

    def attempt(random: np.random.Generator, best: Outcome | None, must_finish: bool) -> Outcome | None:
        def between(low: float, high: float) -> float:
            return low * (high / low) ** random.random()

        # No one setting suits every map, so each restart draws its own.
        cold = between(0.04, 0.15)
        if best is not None and best.prices is not None and random.random() < _REHEATED:
            outputs, prices = np.eye(cities)[best.choice], best.prices
            hot, sweeps = between(0.6, 4), int(stretch * _SWEEPS / 2)
        else:
            outputs, prices = np.full((cities, cities), 1 / cities), even_prices
            hot, sweeps = critical * between(0.5, 1), int(stretch * _SWEEPS)
        penalty, evenness = stretch * between(0.9, 3), random.random()
        falling = hot * (cold / hot) ** np.linspace(0, 1, sweeps)
        freezing = np.arange(_FREEZING)
        settings = Settings(
            outputs,
            np.concatenate([falling, cold * 0.9**freezing]),
            np.concatenate([penalty + between(0.1, 1) * falling, penalty * 1.08**freezing]),
            evenness + (1 - evenness) * spacing,
            random.uniform(-0.3, 1.2) * spacing,
            prices,
            between(0.1, 0.6),
            between(0.15, 1.5),
        )
        if (settled := network.cool(settings, random, budget.end, must_finish)) is None:
            return None
        order = winners(settled[0])
        return Outcome(length_of(distances, order), order, settled[1])

    return best_of_restarts(attempt, restarts, budget, seed)
