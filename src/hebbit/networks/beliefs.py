"""The Helmholtz machine's two networks of stochastic binary units, laid out as the kernels want them."""

import copy
import functools
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from scipy.special import expit, logit

from hebbit import checks
from hebbit.kernels.layout import LANES, aligned
from hebbit.kernels.networks.products import ROWS
from hebbit.kernels.networks.wake_sleep import STRIDE, log_likelihoods, wake_and_sleep
from hebbit.kernels.threads import spread
from hebbit.networks.epochs import pieces

_EXACT_UNITS = 10  # up to so many hidden units, all their states are summed
_BATCHES_BETWEEN_HOLDS = 8


class BeliefNets:
    """`up[l]` recognises layer l + 1 from layer l, and `down[l]` generates layer l from the one above.

    Each has the biases in its last row, and the top layer has only those. They start near independent bits.
    """

    def __init__(self, sizes: Sequence[int], bits: np.ndarray, rng: np.random.Generator) -> None:
        self.sizes, top = sizes, len(sizes) - 1
        units = np.array([*sizes, 0])
        self._layers = np.column_stack([units, (units // LANES + 1) * LANES])
        sources, targets = np.r_[:top, top + 1 : 0 : -1], np.r_[1 : top + 1, top:-1:-1]
        ends = np.cumsum((units[sources] // ROWS + 1) * ROWS * self._layers[targets, STRIDE])
        checks.fits_in_memory(32 * int(ends[-1]), "The weights", "Use smaller layers.")
        self._links = np.column_stack([sources, targets, [0, *ends[:-1]]])
        self._state = aligned((3, int(ends[-1])), np.float32)  # the weights, then Adam's two moments
        self._steps, self.losses = 0, list[float]()
        for matrix in self._matrices():
            matrix[:-1] = rng.normal(0, 0.1 / np.sqrt(len(matrix)), matrix[:-1].shape)
        self.down[0][-1] = self._base_rates = logit((bits.sum(axis=0) + 0.5) / (len(bits) + 1))

    @property
    def up(self) -> list[np.ndarray]:
        return self._matrices()[: len(self.sizes) - 1]

    @property
    def down(self) -> list[np.ndarray]:
        return self._matrices()[len(self.sizes) - 1 :][::-1]

    def copy(self) -> Self:
        other = copy.copy(self)
        other._state, other.losses = aligned(self._state.shape, np.float32), list(self.losses)
        other._state[:] = self._state
        return other

    def learn(
        self,
        bits: np.ndarray,
        schedule: Iterable[tuple[np.ndarray, float]],
        batch: int,
        particles: int,
        rng: np.random.Generator,
        as_parts: bool,
    ) -> None:
        """`schedule` gives row numbers with the rate for them.

        `as_parts` holds the first hidden layer to rare, independent causes that can only turn bits on.
        """
        rows, gradient = self._padded(bits), aligned(self._state.shape[1:], np.float32)
        lesson = *self._room(batch * particles), gradient, self._state[1:], rows
        visible, hidden = self.down[:2]
        # Between two pieces, Python can hold the weights to their bounds, and see Ctrl-C.
        most = _BATCHES_BETWEEN_HOLDS * batch if as_parts else None
        for order, rate in schedule:
            total = 0.0
            for piece in pieces(len(order), 3 * particles * len(gradient), batch, most):
                if as_parts:
                    np.maximum(visible, 0, out=visible)
                    visible[-1], hidden[:-1], hidden[-1] = self._base_rates - 3, 0, -1
                part, stream = order[piece], rng.integers(2**64, dtype=np.uint64)
                total += wake_and_sleep(*lesson, part, batch, particles, rate, self._steps, stream)
                self._steps += -(-len(part) // batch)
            self.losses.append(-total / len(order))

    def log_likelihoods(self, bits: np.ndarray, particles: int) -> np.ndarray:
        exact = sum(self.sizes[1:]) <= _EXACT_UNITS
        count, rows, result = 2 ** sum(self.sizes[1:]) if exact else particles, self._padded(bits), np.empty(len(bits))
        nets = self if self._state.flags.writeable else self.copy()

        def score(start: int, stop: int) -> None:
            log_likelihoods(*nets._room(count), rows[start:stop], count, exact, result[start:stop])

        spread(score, len(rows), count * self._state.shape[1] * 1e-11, label="Scoring")
        return result

    def dream(self, count: int, rng: np.random.Generator) -> np.ndarray:
        states: np.ndarray = np.empty((count, 0))
        for matrix in reversed(self.down):
            states = rng.random((count, matrix.shape[1])) < _chances(states, matrix)
        return states

    def expected_top(self, bits: np.ndarray) -> np.ndarray:
        return functools.reduce(_chances, self.up, bits)

    def _matrices(self) -> list[np.ndarray]:
        units, strides = self._layers.T.tolist()
        return [
            self._state[0, at : at + (units[source] + 1) * strides[target]].reshape(-1, strides[target])[
                :, : units[target]
            ]
            for source, target, at in self._links.tolist()
        ]

    def _padded(self, bits: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(bits), self._layers[0, STRIDE]), np.uint8)
        rows[:, : self.sizes[0]], rows[:, self.sizes[0]] = bits, 1
        return rows

    def _room(self, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, tuple[np.ndarray, ...]]:
        """A kernel's first arguments, with room to work on so many rows."""
        sizes = self._layers[:, STRIDE] * (rows + ROWS)
        rooms = sizes[self._links[:, 1]]
        checks.fits_in_memory(12 * int(rooms.sum()), "The particles", "Lower n_particles or batch_size.")
        layers = np.column_stack([self._layers, sizes.cumsum() - sizes])
        states, sums, errors = (aligned((int(each.sum()),), np.float32) for each in (sizes, rooms, rooms))
        for units, stride, start in layers:
            states[start + units : start + rows * stride : stride] = 1
        links = np.column_stack([self._links, rooms.cumsum() - rooms])
        return layers, links, self._state[0], (states, sums, errors, np.empty(rows))


def _chances(states: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return expit(states @ matrix[:-1].astype(float) + matrix[-1])
