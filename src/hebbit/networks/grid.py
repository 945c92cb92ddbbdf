"""The sheet on which a self-organising map's units lie."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from hebbit.drawing import Drawable

_TOUCHING = 1.5  # within this distance a unit has six neighbours on a hexagonal grid, and else eight


@dataclass(frozen=True)
class Grid:
    """Units are numbered row by row, one apart. On a hexagonal grid, odd rows lie half a unit to the right."""

    rows: int
    columns: int
    hexagonal: bool

    @cached_property
    def places(self) -> np.ndarray:
        """Each unit's x and y."""
        row, column = np.divmod(np.arange(self.rows * self.columns), self.columns)
        return np.column_stack([column + row % 2 / 2, row * np.sqrt(0.75)] if self.hexagonal else [column, row * 1.0])

    def touch(self, units: np.ndarray, others: np.ndarray) -> np.ndarray:
        return np.linalg.norm(self.places[units] - self.places[others], axis=1) < _TOUCHING

    def touching_pairs(self) -> np.ndarray:
        return KDTree(self.places).query_pairs(_TOUCHING, output_type="ndarray")

    def smooth(self, values: np.ndarray, sigma: float) -> np.ndarray:
        """For each unit, the sum of all units' rows of `values`, weighted by a Gaussian of their distance."""

        def weights(to: np.ndarray, source: np.ndarray) -> np.ndarray:
            exponents = -0.5 * ((to[:, None] - source) / sigma) ** 2
            return np.where(exponents > -28, np.exp(exponents), 0).astype(values.dtype)

        # The Gaussian is a product of one along the rows and one across them.
        x, y = self.places.reshape(self.rows, self.columns, 2).transpose(2, 0, 1)
        sheet = values.reshape(self.rows, self.columns, -1)
        kinds = 2 if self.hexagonal and self.rows > 1 else 1
        result = np.empty_like(sheet)
        for kind in range(kinds):
            along = np.empty_like(sheet)
            for source in range(kinds):
                along[source::kinds] = weights(x[kind], x[source]) @ sheet[source::kinds]
            across = weights(y[kind::kinds, 0], y[:, 0]) @ along.reshape(self.rows, -1)
            result[kind::kinds] = across.reshape(-1, *sheet.shape[1:])
        return result.reshape(values.shape)


@dataclass(frozen=True)
class Sheet(Drawable):
    """What the pictures of a fitted map show."""

    grid: Grid
    units: np.ndarray
    gaps: np.ndarray
    feature_names: list[str]

    drawn_by = "som.draw_u_matrix"
