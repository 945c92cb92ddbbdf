"""Kohonen's self-organising map."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from hebbit import checks, progress
from hebbit.kernels.layout import pad_rows
from hebbit.kernels.networks.kohonen import organise
from hebbit.networks.base import Network, Seed, all_or_nothing, estimator, generator, positive, positive_or_auto
from hebbit.networks.epochs import epoch_limit, pieces, rounds
from hebbit.networks.grid import Grid, Sheet
from hebbit.networks.lanes import into_lanes, out_of_lanes
from hebbit.networks.scaling import Scaling
from hebbit.networks.winners import single_precision, squared_distances, sums_by_winner, winners

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_PER_MEAN = 100
_ROWS_PER_UNIT = 50  # that the online rule takes by default to shrink its neighbourhood


@estimator
class SOM(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Network):
    """A sheet of `shape` (rows, columns) units that spreads through the data, keeping neighbours close.

    Over `max_iter` epochs the neighbourhood's standard deviation falls from `sigma` (by default a quarter of the
    longer side) to `sigma_end`, and for `algorithm="online"` the rate from `learning_rate` to `learning_rate_end`.
    With `shuffle`, the first half of the batch epochs take a sample of 100 rows for each neighbourhood.
    `init` is "pca", "random" (rows of X) or the weights. Fitted: `weights_` (rows, columns, features), the same
    unit by unit as `cluster_centers_`, `positions_` (each unit's x and y), `n_iter_`.
    """

    shape: tuple[int, int] = (10, 10)
    _: KW_ONLY
    topology: str = "rectangular"
    algorithm: str = "batch"
    sigma: float | str = "auto"
    sigma_end: float = 0.5
    learning_rate: float = 0.5
    learning_rate_end: float = 0.05
    decay: str = "exponential"
    max_iter: int | None = None
    init: str | ArrayLike = "pca"
    shuffle: bool = True
    random_state: Seed = None

    _learned = "cluster_centers_"

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        rows, scaling = single_precision(self._rows(X, reset=True))
        units = self._start(rows, scaling)
        if checks.choice("algorithm", self.algorithm, ("batch", "online")) == "batch":
            self.n_iter_ = epoch_limit(self.max_iter, len(rows), 20, 0)
            units = self._learn_in_batches(units, rows, self.n_iter_)
        else:
            self.n_iter_ = epoch_limit(self.max_iter, len(rows), 2, _ROWS_PER_UNIT * len(units))
            units = self._learn_online(units, rows, self.n_iter_, self.n_iter_ * len(rows))
        self.cluster_centers_, self._progress = scaling.original(units), 1.0
        return self

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """One online epoch on these rows. The rate and `sigma` reach their ends after 50 rows for each unit."""
        rows = self._rows(X, reset=self._is_new)
        if self._is_new:
            small, scaling = single_precision(rows)
            units = self._start(small, scaling)
        else:
            both, scaling = single_precision(np.vstack([rows, self.cluster_centers_]))
            small, units = both[: len(rows)], both[len(rows) :]
        self.cluster_centers_ = scaling.original(self._learn_online(units, small, 1, _ROWS_PER_UNIT * len(units)))
        self.n_iter_ += 1
        return self

    @property
    def weights_(self) -> np.ndarray:
        return self.cluster_centers_.reshape(self._grid.rows, self._grid.columns, -1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's winner. Units are numbered row by row."""
        return winners(self._query(X), self.cluster_centers_)[0]

    def fit_predict(self, X: ArrayLike, y: None = None) -> np.ndarray:
        return self.fit(X).predict(X)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each row's distance from each unit."""
        return np.sqrt(squared_distances(self._query(X), self.cluster_centers_))

    def quantization_error(self, X: ArrayLike) -> float:
        """The mean distance of a row from its winner."""
        rows = self._query(X)
        won = self.cluster_centers_[winners(rows, self.cluster_centers_)[0]]
        return float(np.linalg.norm(rows - won, axis=1).mean())

    def topographic_error(self, X: ArrayLike) -> float:
        """The share of rows whose two nearest units do not touch on the map."""
        first, second = winners(self._query(X), self.cluster_centers_, 2)
        return float(np.mean(~self._grid.touch(first, second)))

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Minus the quantization error."""
        return -self.quantization_error(X)

    def u_matrix(self) -> np.ndarray:
        """Each unit's mean distance from the units that touch it, as rows by columns. Ridges divide clusters."""
        check_is_fitted(self)
        pairs, units = self._grid.touching_pairs(), self.cluster_centers_
        gaps = np.linalg.norm(units[pairs[:, 0]] - units[pairs[:, 1]], axis=1)
        sums, counts = (np.bincount(pairs.ravel(), each, len(units)) for each in (gaps.repeat(2), None))
        return (sums / np.maximum(counts, 1)).reshape(self.weights_.shape[:2])

    def plot_u_matrix(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Figure:
        """The U-matrix. With X, a dot marks each row's winner, coloured by its label in y."""
        return self._sheet().plot(won=None if X is None else self.predict(X), labels=y)

    def plot_components(self, features: Sequence[int | str] | None = None) -> Figure:
        """The map of each of these features, given by number or name; by default the first twelve."""
        return self._sheet().plot_with("som.draw_components", features=features)

    def _sheet(self) -> Sheet:
        gaps = self.u_matrix().ravel()
        names = getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)])
        return Sheet(self._grid, self.cluster_centers_, gaps, list(names))

    def _start(self, rows: np.ndarray, scaling: Scaling) -> np.ndarray:
        if np.ndim(self.shape) != 1 or len(self.shape) != 2:
            raise ValueError(f"shape must be (rows, columns), but is {self.shape!r}.")
        height, width = (checks.whole("Each side in shape", side, 1) for side in self.shape)
        count, hexagonal = height * width, checks.choice("topology", self.topology, ("rectangular", "hexagonal"))
        checks.fits_in_memory(count * (32 * rows.shape[1] + 2048), "The map", "Use a smaller shape.")
        self._grid, self._rng = Grid(height, width, hexagonal == "hexagonal"), generator(self.random_state)
        self.positions_, self._n_features_out, self._progress, self.n_iter_ = self._grid.places, count, 0.0, 0
        if not isinstance(self.init, str):
            given = check_array(self.init, dtype=float, allow_nd=True, input_name="init")
            if given.shape not in ((shape := (height, width, rows.shape[1])), (count, rows.shape[1])):
                raise ValueError(f"init must have the shape {shape}, but has {given.shape}.")
            return scaling.standard(given.reshape(count, -1)).astype(np.float32)
        if checks.choice("init", self.init, ("pca", "random")) == "random":
            return rows[self._rng.choice(len(rows), count, replace=count > len(rows))]
        sample = rows[self._rng.choice(len(rows), 500, replace=False)] if len(rows) > 500 else rows
        _, lengths, axes = randomized_svd(sample, 2, n_iter=2, random_state=self._rng.integers(2**31))
        offsets = self.positions_ - self.positions_.mean(axis=0)
        offsets = (offsets / np.maximum(offsets.std(axis=0), 1e-9))[:, :: 1 if width >= height else -1]
        return (offsets[:, : len(axes)] * lengths / np.sqrt(len(sample)) @ axes).astype(np.float32)

    def _falling(self, start: float, end: float, progress: np.ndarray) -> np.ndarray:
        ratio, progress = start / min(start, end), np.minimum(progress, 1)
        if checks.choice("decay", self.decay, ("exponential", "asymptotic")) == "exponential":
            return start / ratio**progress
        return start / (1 + (ratio - 1) * progress)

    def _sigmas(self, progress: np.ndarray) -> np.ndarray:
        end = positive("sigma_end", self.sigma_end)
        start = positive_or_auto("sigma", self.sigma) or max(self._grid.rows / 4, self._grid.columns / 4, end, 1)
        return self._falling(start, end, progress)

    def _learn_in_batches(self, units: np.ndarray, rows: np.ndarray, epochs: int) -> np.ndarray:
        """Each unit becomes the mean of all rows, weighted by how near it lies to their winners."""
        with progress.track("Learning", epochs) as advance:
            for epoch, sigma in enumerate(self._sigmas(np.linspace(1, 0, epochs)[::-1])):
                # While the map only unfolds, a wide neighbourhood has more rows than its mean needs.
                enough, shown = int(_ROWS_PER_MEAN * max(1, len(units) / (2 * np.pi * sigma**2))), rows
                if self.shuffle and epoch < epochs // 2 and enough < 0.8 * len(rows):
                    shown = rows[self._rng.choice(len(rows), enough, replace=False)]
                sums, wins = sums_by_winner(shown, winners(shown, units, centred=True)[0], len(units))
                masses = self._grid.smooth(wins.astype(np.float32)[:, None], sigma)
                np.divide(self._grid.smooth(sums, sigma), masses, out=units, where=masses > 0)
                advance(1)
        return units

    def _learn_online(self, units: np.ndarray, rows: np.ndarray, epochs: int, horizon: int) -> np.ndarray:
        rates = positive("learning_rate", self.learning_rate, 1), positive("learning_rate_end", self.learning_rate_end)
        blocks, places = into_lanes(units), pad_rows(self.positions_.T, np.float32)
        for orders in rounds(len(rows), epochs, self._rng if self.shuffle else None):
            for piece in pieces(orders.size, 3 * blocks.size):
                order = orders.ravel()[piece]
                steps = self._progress + np.arange(len(order)) / horizon
                organise(blocks, places, len(units), rows, order, self._falling(*rates, steps), self._sigmas(steps))
                self._progress += len(order) / horizon
        return out_of_lanes(blocks, len(units))
