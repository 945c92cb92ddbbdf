"""Hecht-Nielsen's counter-propagation: a Kohonen layer picks a winner, whose Grossberg weights are the answer."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_array
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from hebbit import checks
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, places_of
from hebbit.networks.scaling import Moments
from hebbit.networks.winners import k_means, single_precision, sums_by_winner, winners

_ROWS_PER_UNIT = 3  # at least, by default: a unit that wins one row repeats its noise


def _is_full(network: "_CounterPropagation") -> bool:
    if network.variant != "full":
        raise AttributeError("Only variant='full' maps from y back to X.")
    return True


@estimator
class _CounterPropagation(Network):
    n_units: int | str = "auto"
    _: KW_ONLY
    variant: str = "full"
    max_iter: int = 10
    random_state: Seed = None

    _learned = "kohonen_weights_"

    def _unit_count(self, rows: int) -> int:
        if self.n_units == "auto":
            return min(100, max(rows // _ROWS_PER_UNIT, min(rows, 8)))
        return checks.whole("n_units", self.n_units, 1)

    def _competing(self, rows: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """What the Kohonen layer sees. In the full network, X and y have an equal say."""
        if checks.choice("variant", self.variant, ("full", "forward")) == "forward":
            return rows
        return np.hstack([rows, targets * self._target_weight])

    def _start(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self.kohonen_weights_, self.grossberg_weights_, self.counts_ = rows[:0], targets[:0], np.zeros(0, int)
        self._seen: tuple[Moments | None, Moments | None] = None, None
        self.n_iter_ = 0

    def _note(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self._seen = inputs, outputs = Moments.of(rows, self._seen[0]), Moments.of(targets, self._seen[1])
        self._target_weight = np.sqrt((inputs.variance.sum() or 1) / (outputs.variance.sum() or 1))

    def _fit(self, rows: np.ndarray, targets: np.ndarray, classes: np.ndarray | None) -> Self:
        """Kohonen's rule in its batch form, which is k-means. It starts within each class."""
        self._start(rows, targets)
        self._note(rows, targets)
        self.n_iter_ = checks.whole("max_iter", self.max_iter, 1)
        small = single_precision(self._competing(rows, targets))[0]
        units = k_means(small, self._unit_count(len(rows)), self.n_iter_, generator(self.random_state), classes)
        self._add_units(np.zeros((len(units), rows.shape[1])), np.zeros((len(units), targets.shape[1])))
        if classes is None:  # an answer is the mean of the rows that will get it, or it would repeat their noise
            small, units = (np.ascontiguousarray(part[:, : rows.shape[1]]) for part in (small, units))
        return self._absorb(rows, targets, winners(small, units, centred=True)[0])

    def _fit_more(self, rows: np.ndarray, targets: np.ndarray) -> Self:
        """Spare units take the first rows; after that a winner moves to the mean of all that it has won."""
        self._note(rows, targets)
        spare = max(0, self._unit_count(self._seen[0].count if self._seen[0] else 0) - len(self.counts_))
        self._add_units(rows[:spare], targets[:spare])
        self.n_iter_ += 1
        units = self._competing(self.kohonen_weights_, self.grossberg_weights_)
        return self._absorb(rows, targets, winners(self._competing(rows, targets), units)[0])

    def _add_units(self, rows: np.ndarray, targets: np.ndarray) -> None:
        self.kohonen_weights_ = np.vstack([self.kohonen_weights_, rows])
        self.grossberg_weights_ = np.vstack([self.grossberg_weights_, targets])
        self.counts_ = np.append(self.counts_, np.zeros(len(rows), int))

    def _absorb(self, rows: np.ndarray, targets: np.ndarray, won: np.ndarray) -> Self:
        means = []
        for weights, values in (self.kohonen_weights_, rows), (self.grossberg_weights_, targets):
            sums, wins = sums_by_winner(values, won, len(weights))
            counts = self.counts_ + wins
            means.append((weights * self.counts_[:, None] + sums)[counts > 0] / counts[counts > 0, None])
        (self.kohonen_weights_, self.grossberg_weights_), self.counts_ = means, counts[counts > 0]
        return self

    def _outputs(self, X: ArrayLike) -> np.ndarray:
        won = winners(self._query(X), self.kohonen_weights_)[0]
        return self.grossberg_weights_[won]


class CounterPropagation(ClassifierMixin, _CounterPropagation):
    """A look-up table of `n_units` entries, for classes; `CounterPropagationRegressor` maps to real values.

    With `variant="forward"` the units compete for X alone. With "full" they compete for X and y together, and
    `inverse_predict` runs the map backwards. Fitted: `kohonen_weights_` (each unit's mean X), `grossberg_weights_`
    (its share of each class), `counts_` (the rows that it won), `classes_`.
    """

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes = self._rows_and_classes(X, y, reset=True)
        return self._fit(rows, self._one_hot(classes), classes)

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Learn from these rows too. The first call needs `classes` if y lacks some."""
        rows, places = self._rows_and_classes(X, y, classes, reset=self._is_new)
        if self._is_new:
            self._start(rows, self._one_hot(places))
        return self._fit_more(rows, self._one_hot(places))

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return self._outputs(X)

    @available_if(_is_full)
    def inverse_predict(self, y: ArrayLike) -> np.ndarray:
        """For each label, the X of the unit that won most rows of that class."""
        check_is_fitted(self)
        typical = (self.grossberg_weights_ * self.counts_[:, None]).argmax(axis=0)
        return self.kohonen_weights_[typical[places_of(np.ravel(y), self.classes_)]]


class CounterPropagationRegressor(RegressorMixin, _CounterPropagation):
    """`CounterPropagation` for real targets: `grossberg_weights_` holds each unit's mean y."""

    _many_targets = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._fit(*self._rows_and_targets(X, y, reset=True), None)

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from these rows too."""
        rows, targets = self._rows_and_targets(X, y, reset=self._is_new)
        if self._is_new:
            self._start(rows, targets)
        return self._fit_more(rows, targets)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._like_targets(self._outputs(X))

    @available_if(_is_full)
    def inverse_predict(self, y: ArrayLike) -> np.ndarray:
        """For each y, the X of the unit whose own y is nearest."""
        check_is_fitted(self)
        targets = self._target_matrix(check_array(np.atleast_1d(y), dtype=float, ensure_2d=False, input_name="y"))
        return self.kohonen_weights_[winners(targets, self.grossberg_weights_)[0]]
