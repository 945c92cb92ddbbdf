"""Amari's natural gradient: steps of (F + damping)⁻¹ g, with the exact Fisher matrix F of all rows."""

import numpy as np
from scipy.linalg.lapack import dposv

from hebbit import checks, progress
from hebbit.kernels.networks.jacobian import SAMPLES, linearise
from hebbit.networks.epochs import Plateau
from hebbit.networks.lanes import into_lanes
from hebbit.networks.layers import Layers

_JACOBIAN_CELLS = 1 << 21
_NO_JACOBIAN = np.empty((0, 0))
_TRIAL_STEPS = 20  # after so many steps, and each time as many again, the worse half of the starts is dropped


class Surface:
    """The mean loss on these rows, as a function of the weights of layers like these."""

    def __init__(self, layers: Layers, rows: np.ndarray, targets: np.ndarray) -> None:
        count, units = len(layers.weights), np.array(layers.sizes)
        checks.fits_in_memory(40 * count**2, f"The Fisher matrix of {count:,} weights", "Use smaller layers.")
        weight_starts = np.cumsum([0, 0, *((units[:-2] + 1) * units[1:-1])])
        self._plan = np.column_stack([units, units.cumsum() - units, weight_starts, [0, *layers.activations]])
        self._data = into_lanes(np.hstack([rows, targets]), SAMPLES)
        self._count, self._outputs, self._classifies = len(rows), layers.sizes[-1], layers.classifies

    def loss(self, weights: np.ndarray) -> float:
        return linearise(self._plan, weights, self._data, self._count, self._classifies, _NO_JACOBIAN) / self._count

    def gradient_and_fisher(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = max(1, _JACOBIAN_CELLS // (len(weights) * self._outputs * SAMPLES))
        sums = np.zeros((len(weights) + 1,) * 2)
        for first in range(0, len(self._data), size):
            data = self._data[first : first + size]
            both = np.empty((len(weights) + 1, len(data) * self._outputs * SAMPLES))
            linearise(self._plan, weights, data, self._count - first * SAMPLES, self._classifies, both)
            sums += both @ both.T
        means = sums / self._count
        return means[-1, :-1], means[:-1, :-1]


class _Walk:
    """The descent from one start. The damping falls while steps succeed, and rises until they do."""

    def __init__(self, surface: Surface, weights: np.ndarray, decays: np.ndarray, plateau: Plateau) -> None:
        self.surface, self.weights, self.decays, self.plateau = surface, weights, decays, plateau
        self.losses, self.damping, self.ended = [self.loss(weights)], 0.0, False

    def loss(self, weights: np.ndarray) -> float:
        return self.surface.loss(weights) + float((self.decays * weights) @ weights) / 2

    def step(self) -> None:
        gradient, fisher = self.surface.gradient_and_fisher(self.weights)
        gradient, diagonal = gradient + self.decays * self.weights, fisher.diagonal() + self.decays
        largest = diagonal.max()
        self.damping = max(self.damping / 10, 1e-15 * largest) if self.damping else 0.1 * largest
        # Halfway from Levenberg's even damping to Marquardt's, so that the weights of a steep unit can still move.
        scale = np.sqrt(diagonal / largest + 1e-9)
        for attempt in range(16):
            np.fill_diagonal(fisher, diagonal + self.damping * scale)
            _, move, failed = dposv(fisher, gradient)
            if not failed and (loss := self.loss(weights := self.weights - move)) < self.losses[-1]:
                self.weights, self.ended = weights, self.plateau.reached(loss)
                self.losses.append(loss)
                return
            self.damping *= 2 + attempt
        self.ended = True


def descend_naturally(
    starts: list[Layers],
    rows: np.ndarray,
    targets: np.ndarray,
    decay: float,
    steps: int,
    tol: float | None,
    patience: int,
) -> tuple[Layers, list[float]]:
    """The best layers that at most `steps` steps reach from any start, and their loss after each step."""
    surface, decays = Surface(starts[0], rows, targets), decay * starts[0].penalised()
    walks = [_Walk(surface, start.weights, decays, Plateau(tol, patience)) for start in starts]
    with progress.track("Learning", steps) as advance:
        for step in range(1, steps + 1):
            if not (going := [walk for walk in walks if not walk.ended]):
                break
            for walk in going:
                walk.step()
            if step % _TRIAL_STEPS == 0:
                walks = sorted(walks, key=lambda walk: walk.losses[-1])[: -(-len(walks) // 2)]
            advance(1)
    best = min(walks, key=lambda walk: walk.losses[-1])
    return starts[0].having(best.weights), best.losses[1:] or best.losses
