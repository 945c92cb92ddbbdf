"""Multilayer perceptrons, trained by backpropagation with momentum or by the natural gradient."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if

from hebbit.networks.base import all_or_nothing
from hebbit.networks.multilayer import Multilayer, learns_online


class MLPClassifier(ClassifierMixin, Multilayer):
    """Hidden layers under a softmax with a unit for each class.

    `solver="sgd"` is backpropagation with `momentum` on `batch_size` rows at a time (1 is online), for at most
    `max_iter` epochs. `solver="natural"` is Amari's natural gradient, for up to a few thousand weights: at most
    `max_iter` steps from each of `n_init` starts. `alpha` weighs an L2 penalty against the summed loss; "auto" is
    1e-4 here.
    With `standardize`, learning is in standard units; the fitted weights always apply to X as it is.
    Fitted: `coefs_`, `intercepts_`, `classes_`, `alpha_`, `loss_curve_`, `loss_`, `n_iter_`.
    """

    _classifies = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes = self._rows_and_classes(X, y, reset=True)
        return self._learn(rows, self._one_hot(classes), new=True, one_epoch=False)

    @available_if(learns_online)
    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """One more epoch, on these rows. The first call needs `classes` if y lacks some."""
        rows, places = self._rows_and_classes(X, y, classes, reset=self._is_new)
        return self._learn(rows, self._one_hot(places), new=self._is_new, one_epoch=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._outputs(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self._outputs(X), axis=1)

    def predict_log_proba(self, X: ArrayLike) -> np.ndarray:
        return log_softmax(self._outputs(X), axis=1)


class MLPRegressor(RegressorMixin, Multilayer):
    """Hidden layers under linear outputs, fitted to the squared error. The options are `MLPClassifier`'s.

    With `alpha="auto"` and `solver="sgd"`, `fit` first tries a few penalties on a held-out quarter of the rows,
    unless there are under 40 rows or over five for each weight.
    """

    _many_targets = True

    @all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        return self._learn(*self._rows_and_targets(X, y, reset=True), new=True, one_epoch=False)

    @available_if(learns_online)
    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """One more epoch, on these rows."""
        return self._learn(*self._rows_and_targets(X, y, reset=self._is_new), new=self._is_new, one_epoch=True)

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._like_targets(self._outputs(X))
