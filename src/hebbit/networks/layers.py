"""A stack of fully connected layers, as a value."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hebbit import checks
from hebbit.kernels.networks.activations import LOGISTIC, activate


@dataclass(frozen=True)
class Layers:
    """`weights` holds a matrix for each layer, flat: a column for each unit, with the biases in the last row.

    The last layer is linear. The loss of a row is half its squared error, or with `classifies` its cross-entropy.
    """

    sizes: tuple[int, ...]
    activations: tuple[int, ...]
    classifies: bool
    weights: np.ndarray

    @classmethod
    def of(cls, matrices: Sequence[np.ndarray], activations: Sequence[int], classifies: bool) -> Self:
        sizes = len(matrices[0]) - 1, *(matrix.shape[1] for matrix in matrices)
        return cls(sizes, tuple(activations), classifies, np.concatenate([matrix.ravel() for matrix in matrices]))

    @classmethod
    def random(
        cls, sizes: Sequence[int], activations: Sequence[int], classifies: bool, rng: np.random.Generator
    ) -> Self:
        """Glorot's uniform start, which keeps the signals' size from layer to layer."""
        shapes = [(inputs + 1, units) for inputs, units in itertools.pairwise(sizes)]
        checks.fits_in_memory(48 * sum(a * b for a, b in shapes), "The weights", "Use smaller layers.")
        gains = [2 if kind == LOGISTIC else 1 for kind in activations]
        matrices = [
            rng.uniform(-1, 1, shape) * gain * np.sqrt(6 / sum(shape))
            for shape, gain in zip(shapes, gains, strict=True)
        ]
        return cls.of(matrices, activations, classifies)

    def having(self, weights: np.ndarray) -> Self:
        return replace(self, weights=weights)

    def split(self, flat: np.ndarray) -> list[np.ndarray]:
        """Views of each layer's part of an array like `weights`."""
        parts, start = [], 0
        for inputs, units in itertools.pairwise(self.sizes):
            stop = start + (inputs + 1) * units
            parts.append(flat[start:stop].reshape(inputs + 1, units))
            start = stop
        return parts

    @cached_property
    def matrices(self) -> list[np.ndarray]:
        return self.split(self.weights)

    def penalised(self) -> np.ndarray:
        """1 for each weight and 0 for each bias."""
        mask = np.ones_like(self.weights)
        for matrix in self.split(mask):
            matrix[-1] = 0
        return mask

    def outputs(self, rows: np.ndarray, first: int = 0, last: int | None = None) -> np.ndarray:
        """The signals after the layers from `first` up to `last`."""
        for matrix, kind in zip(self.matrices[first:last], self.activations[first:last], strict=True):
            rows = activate(kind, rows @ matrix[:-1] + matrix[-1])
        return rows
