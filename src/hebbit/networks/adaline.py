"""Widrow and Hoff's adaptive linear element."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import assert_all_finite

from hebbit import checks
from hebbit.kernels.layout import aligned, padded
from hebbit.kernels.networks.single_layer import delta_pass
from hebbit.networks.activations import Activation, linear, logistic, trainable
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, positive_or_auto, read_only
from hebbit.networks.epochs import Plateau, epoch_limit, pieces, rounds
from hebbit.networks.scaling import Moments, Scaling

_RATE_CUTS = 5  # an automatic rate falls to a third at each plateau, so many times


@estimator
class Adaline(RegressorMixin, Network):
    """Least mean squares, a row at a time: w += rate (target - output) f'(sum) x.

    With an `activation` other than "linear" this is the delta rule. `rule="nlms"` divides the rate by |x|².
    A number as `learning_rate` is used as it is. "auto" learns in standard units, at a stable rate that falls
    whenever the error has not dropped by the share `tol` for `n_iter_no_change` rounds.
    Fitted: `coef_`, `intercept_`, `n_iter_`, and `loss_curve_`, the mean squared error of each round.
    """

    learning_rate: float | str = "auto"
    _: KW_ONLY
    rule: str = "lms"
    activation: str | Activation = "linear"
    fit_intercept: bool = True
    max_iter: int | None = None
    tol: float | None = 1e-3
    n_iter_no_change: int = 3
    shuffle: bool = True
    random_state: Seed = None

    _many_targets = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, targets = self._rows_and_targets(X, y, reset=True, ensure_all_finite=False)
        self._start(targets.shape[1])
        return self._learn(rows, targets, epoch_limit(self.max_iter, len(rows), 1000, 1_000_000))

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """One more epoch, on these rows."""
        rows, targets = self._rows_and_targets(X, y, reset=self._is_new, ensure_all_finite=False)
        if self._is_new:
            self._start(targets.shape[1])
        return self._learn(rows, targets, 1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return trainable(self.activation)(self._query(X) @ self.coef_.T + self.intercept_)

    def error(self, X: ArrayLike, y: ArrayLike) -> float:
        """The LMS error: half the sum of (target - output)²."""
        outputs = self.predict(X)
        return float(np.sum((np.reshape(y, outputs.shape) - outputs) ** 2) / 2)

    def _start(self, units: int) -> None:
        self.coef_, self.intercept_ = np.zeros((*self._target_shape, self.n_features_in_)), np.zeros(units)
        self.n_iter_, self._rng = 0, generator(self.random_state)
        self.loss_curve_: list[float] = []
        self._seen: Moments | None = None

    def _learn(self, rows: np.ndarray, targets: np.ndarray, epochs: int) -> Self:
        activation, plateau = trainable(self.activation), Plateau(self.tol, self.n_iter_no_change)
        normalised = checks.choice("rule", self.rule, ("lms", "nlms")) == "nlms"
        given = positive_or_auto("learning_rate", self.learning_rate)
        weights, scaling = np.vstack([np.atleast_2d(self.coef_).T, self.intercept_]), Scaling.none(rows.shape[1])
        if given is None:
            assert_all_finite(rows, input_name="X")
            self._seen = Moments.of(rows, self._seen)
            scaling = self._seen.each_column(3, centred=self.fit_intercept)
            rows, weights = scaling.standard(rows), scaling.reading_standard(weights)
            # A normalised rate of 1 corrects a row's whole error; the logistic's slope is only a quarter.
            whole = 16.0 if activation == logistic else 1.0
            rates = np.array([np.inf, whole / 4] if normalised else [whole / 4 / len(weights), whole])
        else:
            rates = np.array([np.inf, given] if normalised else [given, np.inf])
        if activation.name in ("relu", "ramp", "gaussian") and not weights.any():
            weights[-1] = 0.5 * self.fit_intercept  # these have no slope at zero
            weights[:-1] = self._rng.normal(0, 0.01, weights[:-1].shape)

        # A vector that straddles two cache lines cannot be read back at once after it is written.
        room = aligned((weights.shape[1], padded(len(weights))), float)
        room[:, : len(weights)] = weights.T
        weights = room[:, : len(weights)]
        lesson, cuts, losses = (room, read_only(rows), read_only(targets)), 0, []
        power = max([float(np.vdot(targets, targets)) / targets.size, *self.loss_curve_[:1]])
        for orders in rounds(len(rows), epochs, self._rng if self.shuffle else None):
            order = orders.ravel()
            total = sum(
                delta_pass(*lesson, order[piece], activation.kind, *rates / 3**cuts, float(self.fit_intercept))
                for piece in pieces(len(order), weights.size)
            )
            losses.append(total / (len(orders) * targets.size))
            self.n_iter_ += len(orders)
            finite = np.isfinite(total) and np.isfinite(weights).all()
            if not finite or (given and activation == linear and (losses[-1] > 2 * power or len(order) < 100)):
                self._refuse_divergence(rows, normalised, certain=not finite)
            if plateau.reached(losses[-1]) or (self.tol and losses[-1] <= 1e-24 * power):
                cuts += 1
                if given or cuts > _RATE_CUTS:
                    break
        weights = scaling.inverse().reading_standard(weights.T)
        self.coef_, self.intercept_ = weights[:-1].T.reshape(self.coef_.shape).copy(), weights[-1]
        self.loss_curve_ = self.loss_curve_ + losses
        return self

    def _refuse_divergence(self, rows: np.ndarray, normalised: bool, certain: bool) -> None:
        # A NaN in the data shows in the weights, which spares sound data a pass to look for one.
        assert_all_finite(rows, input_name="X")
        energies = np.ones(1) if normalised else np.einsum("ij,ij->i", rows, rows) + self.fit_intercept
        if not certain:
            # Each row multiplies its own error by this factor.
            factors = np.abs(1 - float(self.learning_rate) * energies)
            if np.mean(factors**2) <= (1 if normalised or len(rows) >= 100 else 25):
                return
        raise ValueError(
            f"Learning diverges at learning_rate={self.learning_rate!r}. "
            f"On these data learning_rate={1 / energies.max():.2g} is stable, and 'auto' follows their scale."
        )
