"""Standard units for learning, so that defaults suit data of any offset and size.

A layer's weights are a matrix with a column for each unit and the biases in the last row. They convert exactly
between the data's units and standard ones, so users see only the former.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

_TOO_LARGE = 1e150


@dataclass(frozen=True)
class Scaling:
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def none(cls, columns: int) -> Self:
        return cls(np.zeros(columns), np.ones(columns))

    def standard(self, rows: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.multiply(rows - self.centre.astype(rows.dtype), (1 / self.spread).astype(rows.dtype), out=out)

    def original(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.spread + self.centre

    def reading_standard(self, weights: np.ndarray) -> np.ndarray:
        """The same layer for inputs in standard units."""
        return np.vstack([weights[:-1] * self.spread[:, None], weights[-1] + self.centre @ weights[:-1]])

    def writing_standard(self, weights: np.ndarray) -> np.ndarray:
        """The same layer for outputs in standard units."""
        return np.vstack([weights[:-1], weights[-1] - self.centre]) / self.spread

    def inverse(self) -> "Scaling":
        return Scaling(-self.centre / self.spread, 1 / self.spread)


@dataclass(frozen=True)
class Moments:
    """What has been seen of each column so far."""

    count: int
    mean: np.ndarray
    variance: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, before: "Moments | None" = None) -> Self:
        low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
        if (largest := max(-low.min(), high.max())) > _TOO_LARGE:
            raise ValueError(f"The data reach {largest:.3g}, but values above {_TOO_LARGE:g} cannot be squared.")
        mean = np.where(low == high, low, rows.mean(axis=0, dtype=float))
        centred = rows - mean
        variance = np.einsum("ij,ij->j", centred, centred) / len(rows)
        if before is None:
            return cls(len(rows), mean, variance, low, high)
        share, shift = len(rows) / (before.count + len(rows)), mean - before.mean
        variance = share * variance + (1 - share) * (before.variance + share * shift**2)
        low, high = np.minimum(low, before.low), np.maximum(high, before.high)
        return cls(before.count + len(rows), before.mean + share * shift, variance, low, high)

    def each_column(self, reach: float, centred: bool = True) -> Scaling:
        """Unit variance, but within ±`reach`, so that a rarely used column, like a picture's corner, stays small."""
        spread = np.maximum(
            np.sqrt(self.variance + (0 if centred else self.mean**2)), (self.high - self.low) / (2 * reach)
        )
        return Scaling(self.mean * centred, self._usable(spread))

    def _usable(self, spread: np.ndarray) -> np.ndarray:
        size = np.abs(self.mean)
        return np.where(spread > 1e-13 * size + 1 / _TOO_LARGE, spread, np.maximum(size, 1))
