"""The Helmholtz machine of Dayan, Hinton, Neal and Zemel, trained by wake-sleep."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hebbit import checks
from hebbit.networks.base import (
    Network,
    Seed,
    all_or_nothing,
    as_bits,
    estimator,
    generator,
    layer_sizes,
    positive_or_auto,
)
from hebbit.networks.beliefs import BeliefNets
from hebbit.networks.epochs import epoch_limit, rounds

_SMALL = 1000  # connections, below which poor optima are common and several starts are cheap
_TRIAL_ROWS = 25_000


@estimator
class HelmholtzMachine(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Network):
    """A generative network of binary units, and a recognition network that learns to invert it.

    `hidden_layer_sizes` go from the data up. `n_particles=1` is plain wake-sleep, and more is Bornschein and Bengio's
    reweighted form. Steps are Adam's, on `batch_size` rows, for `max_iter` epochs; of `n_init` starts, the best after
    a short trial goes on. Values above `binarize` are 1; with None, only 0/1 or ±1 is taken.
    Fitted: `generative_weights_` and `recognition_weights_` (from the data up, with the biases in each matrix's
    last row), `loss_curve_` (a bound on the nats a row), `n_iter_`.
    """

    hidden_layer_sizes: int | Sequence[int] = (32,)
    _: KW_ONLY
    n_particles: int = 5
    learning_rate: float | str = "auto"
    batch_size: int = 32
    max_iter: int | None = None
    n_init: int | str = "auto"
    binarize: float | None = 0.5
    shuffle: bool = True
    random_state: Seed = None

    _learned = "_nets"

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        bits = as_bits(self._rows(X, reset=True), self.binarize)
        first = self._start(bits)
        size = sum(below * above for below, above in itertools.pairwise(first.sizes))
        count = (12 if size < _SMALL else 1) if self.n_init == "auto" else checks.whole("n_init", self.n_init, 1, 1000)
        starts = [first, *(BeliefNets(first.sizes, bits, self._rng) for _ in range(count - 1))]
        self.n_iter_ = epochs = epoch_limit(
            self.max_iter, len(bits), 30, min(320_000, 200_000_000 // size, 10_000 * len(bits))
        )
        self._nets = self._most_promising(starts, bits, epochs) if count > 1 else first
        self._learn(self._nets, bits, epochs, falling=True)
        return self

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """One more epoch, on these rows."""
        bits = as_bits(self._rows(X, reset=self._is_new), self.binarize)
        self._nets = self._start(bits) if self._is_new else self._nets.copy()
        self._learn(self._nets, bits, 1)
        self.n_iter_ += 1
        return self

    @property
    def generative_weights_(self) -> list[np.ndarray]:
        return self._nets.down

    @property
    def recognition_weights_(self) -> list[np.ndarray]:
        return self._nets.up

    @property
    def loss_curve_(self) -> list[float]:
        return self._nets.losses

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The chance that recognition turns each top unit on, with the layers between at their means."""
        bits = as_bits(self._query(X), self.binarize)
        return self._nets.expected_top(bits)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> np.ndarray:
        """Dreams: rows of 0 and 1 from the generative network."""
        check_is_fitted(self)
        rng = generator(self.random_state if random_state is None else random_state)
        return self._nets.dream(checks.whole("n_samples", n_samples, 1), rng).astype(np.int8)

    def score_samples(self, X: ArrayLike, n_particles: int = 500) -> np.ndarray:
        """Log-likelihoods in nats: exact up to ten hidden units, else by importance sampling, which errs low."""
        bits = as_bits(self._query(X), self.binarize)
        return self._nets.log_likelihoods(bits, checks.whole("n_particles", n_particles, 1, 10**8))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X).mean())

    def _start(self, bits: np.ndarray) -> BeliefNets:
        if not (hidden := layer_sizes(self.hidden_layer_sizes)):
            raise ValueError("hidden_layer_sizes must list at least one layer, but is empty.")
        self._rng, self._n_features_out, self.n_iter_ = generator(self.random_state), hidden[-1], 0
        return BeliefNets([bits.shape[1], *hidden], bits, self._rng)

    def _most_promising(self, starts: list[BeliefNets], bits: np.ndarray, epochs: int) -> BeliefNets:
        sample = bits[self._rng.permutation(len(bits))[:2000]]
        trial = -(-min(epochs * len(bits) // 12, _TRIAL_ROWS) // len(sample))
        for index, nets in enumerate(starts):
            # Free weights tend to mix the data's causes, so all starts but one are first steered to a sum of parts.
            self._learn(nets, sample, trial, as_parts=index > 0)
            self._learn(nets, sample, trial)
        return min(starts, key=lambda nets: sum(nets.losses[-1 - len(nets.losses) // 8 :]))

    def _learn(
        self, nets: BeliefNets, bits: np.ndarray, epochs: int, *, falling: bool = False, as_parts: bool = False
    ) -> None:
        """A `falling` rate goes to zero over the second half of the epochs."""
        particles = checks.whole("n_particles", self.n_particles, 1, 10**6)
        batch = checks.whole("batch_size", self.batch_size, 1, 10**6)
        rate = positive_or_auto("learning_rate", self.learning_rate, 10) or 0.4 / np.sqrt(sum(nets.sizes))

        def schedule() -> Iterator[tuple[np.ndarray, float]]:
            left = epochs
            for orders in rounds(len(bits), epochs, self._rng if self.shuffle else None):
                yield orders.ravel(), rate * (min(1, (2 * left - 1) / epochs) if falling else 1)
                left -= len(orders)

        nets.learn(bits, schedule(), batch, particles, self._rng, as_parts)
