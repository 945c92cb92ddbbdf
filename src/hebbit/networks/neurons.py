"""The two models of the 1940s: McCulloch and Pitts's neuron, and a layer that learns by Hebb's rule."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from hebbit import checks
from hebbit.kernels.networks.single_layer import hebb_pass
from hebbit.networks.activations import step
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, positive_or_auto, read_only
from hebbit.networks.epochs import epoch_limit, pieces, rounds
from hebbit.networks.scaling import Moments


@estimator
class McCullochPitts(Network):
    """Fires when at least `threshold` excitatory inputs are on and no inhibitory one is. It learns nothing.

    `inhibitory` lists column numbers; the other columns excite. An input is on when it is above zero.
    With `absolute=False` an inhibitory input has no veto, and only cancels an excitatory one.
    """

    threshold: float = 1
    inhibitory: Sequence[int] = ()
    _: KW_ONLY
    absolute: bool = True

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        self._rows(X, reset=True)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        on = self._query(X) > 0
        inhibits = np.zeros(on.shape[1], bool)
        for column in np.ravel(self.inhibitory).tolist():
            inhibits[checks.whole("A column in inhibitory", column, 0, on.shape[1] - 1)] = True
        excitation, inhibition = on[:, ~inhibits].sum(axis=1), on[:, inhibits].sum(axis=1)
        total = np.where(inhibition, -np.inf, excitation) if self.absolute else excitation - inhibition
        return step(total - checks.number("threshold", self.threshold, -1e9, 1e9)).astype(int)


@estimator
class HebbianLayer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Network):
    """Linear units that strengthen a weight when its input and its output are active together.

    `rule="hebb"` is w += rate y x: the weights turn to the first principal component and grow without limit.
    `rule="oja"` is w += rate y (x - y w), which keeps them at length 1. Each further unit learns from what those
    before it leave (Sanger), so the units find the principal components in order. x is centred if `center`.
    Fitted: `components_`, `mean_`, `n_iter_`.
    """

    n_components: int = 1
    _: KW_ONLY
    rule: str = "oja"
    learning_rate: float | str = "auto"
    center: bool = True
    max_iter: int | None = None
    shuffle: bool = True
    random_state: Seed = None

    _learned = "components_"

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        rows = self._rows(X, reset=True)
        self._start()
        return self._learn(rows, epoch_limit(self.max_iter, len(rows), 20, 100_000))

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """One more epoch, on these rows."""
        rows = self._rows(X, reset=self._is_new)
        if self._is_new:
            self._start()
        return self._learn(rows, 1)

    def transform(self, X: ArrayLike) -> np.ndarray:
        return (self._query(X) - self.mean_) @ self.components_.T

    def _start(self) -> None:
        self._n_features_out = checks.whole("n_components", self.n_components, 1, 100_000)
        self.n_iter_, self._rng = 0, generator(self.random_state)
        weights = self._rng.normal(size=(self._n_features_out, self.n_features_in_))
        self.components_ = weights / np.linalg.norm(weights, axis=1, keepdims=True)
        self._seen: Moments | None = None

    def _learn(self, rows: np.ndarray, epochs: int) -> Self:
        oja = checks.choice("rule", self.rule, ("oja", "hebb")) == "oja"
        given = positive_or_auto("learning_rate", self.learning_rate)
        self._seen = Moments.of(rows, self._seen)
        self.mean_ = self._seen.mean * bool(self.center)
        rows, weights = read_only(rows - self.mean_), self.components_.copy()
        energy = float(np.sum(self._seen.variance + (self._seen.mean - self.mean_) ** 2)) or 1.0
        stable = 0.5 / max(10 * energy, np.einsum("ij,ij->i", rows, rows).max())
        shown = self._seen.count - len(rows)
        for orders in rounds(len(rows), epochs, self._rng if self.shuffle else None):
            order = orders.ravel()
            if oja:  # the rate falls so that the weights settle: to a hundredth in `fit`, and as 1 / t in a stream
                rate = stable * 0.01 ** (self.n_iter_ / epochs) if epochs > 1 else stable / (1 + shown / 1000)
            else:  # the weights grow at most e^10 times for each time that the data double
                rate = min(stable, 10 / (energy * (shown + epochs * len(rows))))
            for piece in pieces(len(order), 3 * weights.size):
                hebb_pass(weights, rows, order[piece], given or rate, oja)
            self.n_iter_ += len(orders)
            if not np.abs(weights).max() < (1e3 if oja else np.inf):
                way_out = f"learning_rate={stable:.2g} is stable" if oja else "rule='oja' keeps them at length 1"
                raise ValueError(f"The weights run away at learning_rate={self.learning_rate!r}; {way_out}.")
        self.components_ = weights
        return self
