"""Carpenter and Grossberg's adaptive resonance: clusters that grow in number as the data demand."""

from dataclasses import KW_ONLY
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin

from hebbit import checks, progress
from hebbit.kernels.layout import LANES
from hebbit.kernels.networks.resonance import resonate
from hebbit.kernels.threads import spread
from hebbit.networks.base import Network, all_or_nothing, as_bits, estimator, positive
from hebbit.networks.epochs import pieces
from hebbit.networks.lanes import into_lanes, out_of_lanes

_ROWS_AT_ONCE = 2048


class _ART(ClusterMixin, Network):
    """A row joins the category w with the highest |x ∧ w| / (alpha + |w|) of those with |x ∧ w| / |x| ≥ vigilance.

    If there is none, it founds a new one.
    """

    vigilance: float
    alpha: float
    max_iter: int
    _learned = "_templates"

    @all_or_nothing
    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Show the rows in order, up to `max_iter` times or until nothing changes."""
        rows = self._coded(self._rows(X, reset=True), learning=True, new=True)
        self._templates, self.n_iter_ = rows[:0], 0
        for _ in range(checks.whole("max_iter", self.max_iter, 1)):
            before = self._templates
            if np.array_equal(before, self._learn(rows)._templates):
                break
        return self

    @all_or_nothing
    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Show these rows too, once. `labels_` is then theirs."""
        rows = self._coded(self._rows(X, reset=self._is_new), learning=True, new=self._is_new)
        if self._is_new:
            self._templates, self.n_iter_ = rows[:0], 0
        return self._learn(rows)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The category with the highest choice value, however well it matches."""
        rows = self._coded(self._query(X), learning=False, new=False)
        known, norms, labels = self._known(0), self._norms(rows), np.empty(len(rows), np.int64)
        alpha = positive("alpha", self.alpha)

        def label(start: int, stop: int) -> None:
            resonate(*known, self.n_clusters_, rows[start:stop], norms[start:stop], labels[start:stop], 0.0, alpha, 0.0)

        spread(label, len(rows), known[0].size * 1e-10)
        return labels

    def _known(self, room: int) -> tuple[np.ndarray, np.ndarray]:
        blocks = into_lanes(self._templates, room=room)
        sizes = np.zeros(len(blocks) * LANES)
        sizes[: len(self._templates)] = self._sizes[: len(self._templates)] if len(self._templates) else 0
        return blocks, sizes

    def _learn(self, rows: np.ndarray) -> Self:
        settings = checks.share("vigilance", self.vigilance), positive("alpha", self.alpha), self._rate()
        norms, labels = self._norms(rows), np.empty(len(rows), np.int64)
        with progress.track("Learning", len(rows)) as advance:
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                count, size = len(self._templates), min(_ROWS_AT_ONCE, len(rows) - start)
                blocks, self._sizes = self._known(size)
                for piece in pieces(size, blocks.size // 4):
                    part = slice(start + piece.start, start + piece.stop)
                    count = resonate(blocks, self._sizes, count, rows[part], norms[part], labels[part], *settings)
                self._templates = out_of_lanes(blocks, count)
                advance(size)
        self.labels_, self.n_clusters_, self.n_iter_ = labels, count, self.n_iter_ + 1
        return self

    def _rate(self) -> float:
        return 1.0

    def _coded(self, rows: np.ndarray, *, learning: bool, new: bool) -> np.ndarray:
        raise NotImplementedError

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@estimator
class ART1(_ART):
    """Clusters of binary rows, each a template of the bits that all its members share.

    A row must have the share `vigilance` of its bits in the template. `alpha` is the paper's L - 1. Values above
    `binarize` are 1; with None, only 0/1 or ±1 is taken. Fitted: `templates_`, `labels_`, `n_clusters_`, `n_iter_`.
    """

    vigilance: float = 0.5
    _: KW_ONLY
    alpha: float = 1.0
    binarize: float | None = 0.5
    max_iter: int = 1

    @property
    def templates_(self) -> np.ndarray:
        return np.unpackbits(np.ascontiguousarray(self._templates).view(np.uint8), axis=1, count=self.n_features_in_)

    def _coded(self, rows: np.ndarray, *, learning: bool, new: bool) -> np.ndarray:
        octets = np.packbits(as_bits(rows, self.binarize), axis=1)
        words = np.zeros((len(rows), -(-octets.shape[1] // 4)), np.uint32)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        return words

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        return np.bitwise_count(rows) @ np.ones(rows.shape[1])


@estimator
class FuzzyART(_ART):
    """Clusters of real rows, each a box whose mean side is at most 1 - `vigilance` of the data's range.

    Data within 0 to 1 are taken as they are; otherwise each column is scaled by the range seen so far. Rows are
    complement coded here, so give them plain. `learning_rate` is the paper's β. Fitted: `labels_`, `n_clusters_`,
    `n_iter_`, `weights_` (scaled and complement coded), and in the data's units `boxes_` and `cluster_centers_`.
    """

    vigilance: float = 0.7
    _: KW_ONLY
    alpha: float = 1e-3
    learning_rate: float = 1.0
    max_iter: int = 1

    @property
    def weights_(self) -> np.ndarray:
        return self._templates

    @property
    def boxes_(self) -> np.ndarray:
        """Categories by (lowest corner, highest corner) by features."""
        lowest, complement = np.hsplit(self._templates, 2)
        return np.stack([lowest, 1 - complement], axis=1) * self._span + self._low

    @property
    def cluster_centers_(self) -> np.ndarray:
        return self.boxes_.mean(axis=1)

    def _rate(self) -> float:
        return positive("learning_rate", self.learning_rate, 1)

    def _coded(self, rows: np.ndarray, *, learning: bool, new: bool) -> np.ndarray:
        if learning:
            self._cover(rows, new)
        result = np.empty((len(rows), 2, rows.shape[1]))
        plain = not self._low.any() and (self._span == 1).all()
        result[:, 0] = rows if plain and learning else self._scaled(rows)
        np.subtract(1, result[:, 0], out=result[:, 1])
        return result.reshape(len(rows), -1)

    def _scaled(self, rows: np.ndarray) -> np.ndarray:
        return ((rows - self._low) / self._span).clip(0, 1)

    def _cover(self, rows: np.ndarray, new: bool) -> None:
        """Widen the range to hold these rows. The boxes stay where they are in the data's units."""
        low, high, boxes = rows.min(axis=0), rows.max(axis=0), None if new else self.boxes_
        if not new:
            low, high = np.minimum(low, self._extent[0]), np.maximum(high, self._extent[1])
        self._extent: tuple[np.ndarray, np.ndarray] = low, high
        if low.min() >= 0 and high.max() <= 1:
            low, high = np.zeros_like(low), np.ones_like(high)
        span = np.where(high > low, high - low, 1)
        moved = not new and not (np.array_equal(low, self._low) and np.array_equal(span, self._span))
        self._low: np.ndarray = low
        self._span: np.ndarray = span
        if boxes is not None and moved:
            self._templates = np.hstack([self._scaled(boxes[:, 0]), 1 - self._scaled(boxes[:, 1])])
            self._sizes = self._templates.sum(axis=1)

    def _norms(self, rows: np.ndarray) -> np.ndarray:
        return np.full(len(rows), rows.shape[1] / 2)
