"""Radial basis function networks: Gaussian units at k-means centres, under a least-squares layer."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin

from hebbit import checks
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, positive_or_auto
from hebbit.networks.winners import k_means, single_precision, squared_distances


@estimator
class _RBF(Network):
    n_centers: int = 100
    _: KW_ONLY
    width: float | str = "auto"
    alpha: float | str = "auto"
    max_iter: int = 10
    random_state: Seed = None

    def _learn(self, rows: np.ndarray, targets: np.ndarray, classes: np.ndarray | None) -> Self:
        count, self.n_iter_ = checks.whole("n_centers", self.n_centers, 1), checks.whole("max_iter", self.max_iter, 1)
        width = positive_or_auto("width", self.width)
        alpha = None if self.alpha == "auto" else checks.number("alpha", self.alpha)
        checks.fits_in_memory(32 * len(rows) * min(count, len(rows)), "The units' responses", "Lower n_centers.")
        small, scaling = single_precision(rows)
        self.centers_ = scaling.original(k_means(small, count, self.n_iter_, generator(self.random_state), classes))
        squares = squared_distances(rows, self.centers_)
        widths = [width] if width else _widths_to_try(squares)
        fits = ((*_ridge(_responses(squares, one), targets, alpha), one) for one in widths)
        _, self.alpha_, weights, self.width_ = min(fits, key=lambda fit: fit[0])
        self.coef_, self.intercept_ = weights[:-1].T, weights[-1]
        return self

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        return (
            _responses(squared_distances(self._query(X), self.centers_), self.width_) @ self.coef_.T + self.intercept_
        )


class RBFClassifier(ClassifierMixin, _RBF):
    """`n_centers` units exp(-|x - centre|² / 2 width²), placed within each class by `max_iter` steps of k-means.

    The output layer is ridge regression with the penalty `alpha`. An "auto" `width` or `alpha` is chosen by
    generalised cross-validation. Fitted: `centers_`, `width_`, `alpha_`, `coef_`, `intercept_`, `classes_`.
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes = self._rows_and_classes(X, y, reset=True)
        return self._learn(rows, 2 * self._one_hot(classes) - 1, classes)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Near 1 for a row's class and -1 for the others. Of two classes, only the second's."""
        outputs = self._outputs(X)
        return outputs[:, 1] if outputs.shape[1] == 2 else outputs

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]


class RBFRegressor(RegressorMixin, _RBF):
    """`RBFClassifier`'s network for real targets, with centres from k-means on all rows."""

    _many_targets = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(*self._rows_and_targets(X, y, reset=True), None)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._like_targets(self._outputs(X))


def _responses(squares: np.ndarray, width: float) -> np.ndarray:
    exponents = squares * (-0.5 / width**2)
    return np.exp(np.maximum(exponents, -200, out=exponents), out=exponents)  # underflow is slow


def _widths_to_try(squares: np.ndarray) -> list[float]:
    """Halvings, from the typical distance between a row and a centre down to that from its nearest one."""
    widest, narrowest = np.sqrt(squares.mean()) or 1.0, np.sqrt(squares.min(axis=1).mean())
    return [widest / 2**step for step in range(7) if step == 0 or widest / 2**step > 0.7 * narrowest]


def _ridge(responses: np.ndarray, targets: np.ndarray, alpha: float | None) -> tuple[float, float, np.ndarray]:
    """The error by generalised cross-validation, the penalty, and the weights with the biases last."""
    mean, level = responses.mean(axis=0), targets.mean(axis=0)
    responses -= mean
    targets = targets - level
    values, vectors = np.linalg.eigh(responses.T @ responses)
    floor = 1e-13 * values[-1] + 1e-20  # what rounding leaves of an eigenvalue of zero
    values, projected = np.maximum(values, 0), vectors.T @ (responses.T @ targets)
    alphas = floor * np.logspace(1, 13, 25) if alpha is None else np.array([max(alpha, floor)])
    inverses = 1 / (values + alphas[:, None])
    errors = np.vdot(targets, targets) - ((2 - values * inverses) * inverses) @ (projected**2).sum(axis=1)
    # Counting each parameter 1.2 times keeps the criterion from interpolating a few rows' noise.
    freedom = np.maximum(len(targets) - 1.2 * (1 + inverses @ values), 1e-6)
    scores = (np.maximum(errors, 0) + 1e-12 * np.vdot(targets, targets)) / freedom**2
    best = scores.argmin()
    weights = vectors @ (projected * inverses[best][:, None])
    return scores[best], float(alphas[best]), np.vstack([weights, level - mean @ weights])
