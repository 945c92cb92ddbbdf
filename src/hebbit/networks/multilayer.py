"""What the backpropagation networks share: their options, standard units, and the choice of a solver."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from hebbit import checks
from hebbit.networks.activations import Activation, linear, trainable
from hebbit.networks.base import Network, Seed, estimator, generator, layer_sizes, positive_or_auto
from hebbit.networks.epochs import Plateau, epoch_limit, rounds
from hebbit.networks.layers import Layers
from hebbit.networks.momentum import Descent, Pace, descend
from hebbit.networks.natural import Surface, descend_naturally
from hebbit.networks.scaling import Moments, Scaling

_CHEAP_STEP = 20_000_000  # multiplications of a natural step that several starts can afford
_AFFORDABLE_STEP = 300_000_000
_SETTLED_ROWS = 100  # fewer rows of a stream tell too little about its scale
_LIGHT_PENALTY = 1e-4
_PENALTIES = _LIGHT_PENALTY, 0.3, 3.0, 10.0, 30.0
_FEWEST_TO_SPLIT, _AMPLE_ROWS_A_WEIGHT, _CLEARLY_WORSE = 40, 5, 1.2
_FITTED_CLASSES = 0.003  # a cross-entropy below which there is nothing left to learn


@estimator
class Multilayer(Network):
    hidden_layer_sizes: int | Sequence[int] = (100,)
    activation: str | Activation = "relu"
    _: KW_ONLY
    solver: str = "sgd"
    alpha: float | str = "auto"
    batch_size: int | str = "auto"
    learning_rate_init: float | str = "auto"
    momentum: float = 0.9
    max_iter: int | None = None
    tol: float | None = 1e-3
    n_iter_no_change: int = 5
    n_init: int | str = "auto"
    standardize: bool = True
    shuffle: bool = True
    random_state: Seed = None

    _learned = "coefs_"
    _classifies = False

    def fisher_matrix(self, X: ArrayLike) -> np.ndarray:
        """The Fisher information of a row, averaged over X; for real outputs, with Gaussian noise of variance 1.

        Its order is `coefs_[0].ravel()`, `intercepts_[0]`, `coefs_[1].ravel()` and so on.
        """
        rows, layers = self._query(X), self._layers()
        return Surface(layers, rows, np.ones((len(rows), layers.sizes[-1]))).gradient_and_fisher(layers.weights)[1]

    def _hidden_sizes(self) -> list[int]:
        return layer_sizes(self.hidden_layer_sizes)

    def _activations(self, layers: int) -> list[int]:
        return [trainable(self.activation).kind] * (layers - 1) + [linear.kind]

    def _layers(self) -> Layers:
        matrices = [np.vstack(pair) for pair in zip(self.coefs_, self.intercepts_, strict=True)]
        return Layers.of(matrices, self._activations(len(matrices)), self._classifies)

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        rows = self._query(X)
        return self._layers().outputs(rows)

    def _learn(self, rows: np.ndarray, targets: np.ndarray, *, new: bool, one_epoch: bool) -> Self:
        solver = checks.choice("solver", self.solver, ("sgd", "natural", "auto"))
        if new:
            self._rng, self._sizes = (
                generator(self.random_state),
                (rows.shape[1], *self._hidden_sizes(), targets.shape[1]),
            )
            self._seen: tuple[Moments | None, Moments | None] = None, None
            self._velocity: np.ndarray | None = None
            self._slowdown, self.n_iter_ = 1.0, 0
            self.loss_curve_: list[float] = []
        earlier = self._scalings()
        settled = self._seen[0] is not None and self._seen[0].count >= _SETTLED_ROWS
        seen = Moments.of(rows, self._seen[0])
        self._seen = seen, None if self._classifies else seen if targets is rows else Moments.of(targets, self._seen[1])
        inward, outward = scalings = self._scalings()
        layers = self._random() if new else _in_units(self._layers(), *(scalings if settled else earlier))
        rows, targets = inward.standard(rows), outward.standard(targets)
        if new or self.alpha != "auto":
            self.alpha_ = _LIGHT_PENALTY if self.alpha == "auto" else checks.number("alpha", self.alpha)
        if self.alpha == "auto" and solver == "sgd" and not (one_epoch or self._classifies):
            self.alpha_ = self._penalty_by_trial(rows, targets, len(layers.weights))
        decay = self.alpha_ / seen.count
        work = len(layers.weights) ** 2 * targets.size
        affordable = int(np.clip(_CHEAP_STEP // work, 1, 6))
        count = affordable if self.n_init == "auto" else checks.whole("n_init", self.n_init, 1, 1000)
        if not one_epoch and (solver == "natural" or (solver == "auto" and work < _AFFORDABLE_STEP)):
            layers, losses = self._by_natural_gradient(layers, rows, targets, decay, count)
        else:
            energy = float(np.sum((seen.variance + (seen.mean - inward.centre) ** 2) / inward.spread**2))
            layers, losses = self._by_momentum(layers, rows, targets, decay, energy, one_epoch)
        matrices = _in_units(layers, inward.inverse(), outward.inverse()).matrices
        self.coefs_, self.intercepts_ = [matrix[:-1] for matrix in matrices], [matrix[-1] for matrix in matrices]
        self.loss_curve_ = self.loss_curve_ + (np.array(losses) * np.mean(outward.spread**2)).tolist()
        self.loss_ = self.loss_curve_[-1]
        return self

    def _penalty_by_trial(self, rows: np.ndarray, targets: np.ndarray, weights: int) -> float:
        """A network with room to spare learns real targets' noise. Raise the penalty while held-out rows gain."""
        best = _LIGHT_PENALTY, np.inf
        if not _FEWEST_TO_SPLIT <= len(rows) < _AMPLE_ROWS_A_WEIGHT * weights:
            return best[0]
        held, shown = np.split(self._rng.permutation(len(rows)), [len(rows) // 4])
        seed = int(self._rng.integers(2**32))
        for alpha in _PENALTIES:
            trial = clone(self).set_params(alpha=alpha, random_state=seed).fit(rows[shown], targets[shown])
            error = np.mean((trial._outputs(rows[held]) - targets[held]) ** 2)
            if error < best[1]:
                best = alpha, error
            elif error > _CLEARLY_WORSE * best[1]:
                break
        return best[0]

    def _scalings(self) -> list[Scaling]:
        """Of the inputs and of the outputs."""
        ends = zip(self._seen, (self._sizes[0], self._sizes[-1]), strict=True)
        reach = 1 if self._classifies else 3
        return [seen.each_column(reach) if seen and self.standardize else Scaling.none(size) for seen, size in ends]

    def _random(self) -> Layers:
        return Layers.random(self._sizes, self._activations(len(self._sizes) - 1), self._classifies, self._rng)

    def _by_natural_gradient(
        self, layers: Layers, rows: np.ndarray, targets: np.ndarray, decay: float, count: int
    ) -> tuple[Layers, list[float]]:
        starts = [layers, *(self._random() for _ in range(count - 1))]
        # From small weights, fewer units saturate on the way.
        starts = [start.having(start.weights / 4) for start in starts]
        steps = epoch_limit(self.max_iter, len(rows), 200, 0)
        layers, losses = descend_naturally(starts, rows, targets, decay, steps, self.tol, self.n_iter_no_change)
        self.n_iter_ = len(losses)
        return layers, losses

    def _by_momentum(
        self, layers: Layers, rows: np.ndarray, targets: np.ndarray, decay: float, energy: float, one_epoch: bool
    ) -> tuple[Layers, list[float]]:
        momentum = checks.number("momentum", self.momentum, 0, 0.9999)
        batch = min(len(rows), 16 if self.batch_size == "auto" else checks.whole("batch_size", self.batch_size, 1))
        given = positive_or_auto("learning_rate_init", self.learning_rate_init)
        # Found by trial: the loss curves more with the energy of the signals, and a batch averages out their noise.
        scale = (0.3 if self._classifies else 0.08) * (1 - momentum)  # a softmax flattens the loss
        rate = given or scale * min(batch, 32) ** 0.75 / (energy + np.sqrt(sum(self._sizes[1:]))) ** 0.4
        pace = Pace(rate * self._slowdown, momentum, batch, decay)
        velocity = np.zeros_like(layers.weights) if self._velocity is None else self._velocity
        descent = Descent(layers, velocity, rows, targets, batch)
        epochs = 1 if one_epoch else epoch_limit(self.max_iter, len(rows), 200, 200_000)
        schedule = rounds(len(rows), epochs, self._rng if self.shuffle else None)
        enough = _FITTED_CLASSES if self._classifies else 1e-7 * self.standardize
        pace, losses, done = descend(
            descent, schedule, pace, Plateau(self.tol, self.n_iter_no_change), not given, enough
        )
        weights, self._velocity = descent.position()
        self._slowdown, self.n_iter_ = pace.rate / rate, self.n_iter_ + done
        return layers.having(weights), losses


def _in_units(layers: Layers, inward: Scaling, outward: Scaling) -> Layers:
    matrices = list(layers.matrices)
    matrices[0] = inward.reading_standard(matrices[0])
    matrices[-1] = outward.writing_standard(matrices[-1])
    return Layers.of(matrices, layers.activations, layers.classifies)


def learns_online(network: Multilayer) -> bool:
    if network.solver == "natural":
        raise AttributeError("solver='natural' takes all rows at once, so it has no partial_fit.")
    return True
