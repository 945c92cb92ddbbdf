"""Rosenblatt's perceptron."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import check_array

from hebbit.kernels.networks.single_layer import perceptron_pass
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, positive, read_only
from hebbit.networks.epochs import Plateau, epoch_limit, pieces, rounds


@estimator
class Perceptron(ClassifierMixin, Network):
    """Threshold units that move by ±`eta0` x on each mistake: one for two classes, else one for each class.

    Learning ends when no mistake is left, after `max_iter` epochs, or when the mistakes have not fallen by the
    share `tol` for `n_iter_no_change` rounds. Fitted: `coef_`, `intercept_`, `classes_`, `n_iter_`, and
    `converged_`, which says that the classes were separated.
    """

    _: KW_ONLY
    eta0: float = 1.0
    fit_intercept: bool = True
    max_iter: int | None = 1000
    tol: float | None = 1e-3
    n_iter_no_change: int = 10
    shuffle: bool = True
    random_state: Seed = None

    @all_or_nothing
    def fit(
        self, X: ArrayLike, y: ArrayLike, coef_init: ArrayLike | None = None, intercept_init: ArrayLike | None = None
    ) -> Self:
        rows, classes = self._rows_and_classes(X, y, reset=True)
        self._start(coef_init, intercept_init)
        return self._learn(rows, classes, epoch_limit(self.max_iter, len(rows), 1000, 0))

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """One more epoch, on these rows. The first call needs `classes` if y lacks some."""
        rows, places = self._rows_and_classes(X, y, classes, reset=self._is_new)
        if self._is_new:
            self._start(None, None)
        return self._learn(rows, places, 1)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """The weighted sums: one a row for two classes, else one for each class."""
        sums = self._query(X) @ self.coef_.T + self.intercept_
        return sums[:, 0] if sums.shape[1] == 1 else sums

    def predict(self, X: ArrayLike) -> np.ndarray:
        sums = self.decision_function(X)
        return self.classes_[(sums > 0).astype(int) if sums.ndim == 1 else sums.argmax(axis=1)]

    def _start(self, coef: ArrayLike | None, intercept: ArrayLike | None) -> None:
        units = 1 if len(self.classes_) == 2 else len(self.classes_)
        self.coef_ = _given_or_zero("coef_init", coef, (units, self.n_features_in_))
        self.intercept_ = _given_or_zero("intercept_init", intercept, (1, units))[0]
        self.n_iter_, self._rng = 0, generator(self.random_state)

    def _learn(self, rows: np.ndarray, classes: np.ndarray, epochs: int) -> Self:
        rate, plateau = positive("eta0", self.eta0), Plateau(self.tol, self.n_iter_no_change)
        weights = np.column_stack([self.coef_, self.intercept_])
        lesson = weights, read_only(rows), classes - (len(weights) == 1)
        for orders in rounds(len(rows), epochs, self._rng if self.shuffle else None):
            mistakes = 0
            for order in orders:
                corrections = sum(
                    perceptron_pass(*lesson, order[piece], rate, float(self.fit_intercept))
                    for piece in pieces(len(order), weights.size)
                )
                mistakes, self.n_iter_, self.converged_ = mistakes + corrections, self.n_iter_ + 1, not corrections
                if self.converged_:
                    break
            if self.converged_ or plateau.reached(mistakes / orders.size):
                break
        self.coef_, self.intercept_ = weights[:, :-1].copy(), weights[:, -1].copy()
        return self


def _given_or_zero(name: str, given: ArrayLike | None, shape: tuple[int, int]) -> np.ndarray:
    values = np.zeros(shape) if given is None else check_array(np.atleast_2d(given), dtype=float, input_name=name)
    if values.shape != shape:
        raise ValueError(f"{name} must have the shape {shape}, but has {values.shape}.")
    return values
