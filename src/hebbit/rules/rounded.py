"""The rules that learn real weights and then round them: Storkey's, and the projection."""

from typing import NamedTuple

import numpy as np

from hebbit import checks, progress
from hebbit.kernels.layout import pad_rows
from hebbit.quantizers import Quantizer
from hebbit.rules.pruning import prune
from hebbit.rules.recipe import Learned, Recipe
from hebbit.weights.cells import matrix_cells, mirror_lower
from hebbit.weights.network import Network
from hebbit.weights.packing import Grid
from hebbit.weights.pairs import Pairs

_FINE_TOP = 32_767
_NOISE = 1e-10  # smaller weights are rounding errors of a true 0
_CACHED_ROWS = 32
_BLAS_ROWS = 256  # so many rows a call, so that Ctrl-C is seen


def _add_product(weights: np.ndarray, keep: float, left: np.ndarray, right: np.ndarray) -> None:
    """weights = keep * weights + left.T @ right, with a zero diagonal."""
    for start in range(0, len(weights), _BLAS_ROWS):
        rows = weights[start : start + _BLAS_ROWS]
        rows *= keep
        rows += left[:, start : start + _BLAS_ROWS].T @ right
    np.fill_diagonal(weights, 0)


def storkey(signs: np.ndarray) -> np.ndarray:
    """For each pattern, W_ij += (x_i x_j - x_i h_ji - h_ij x_j) / N, where h_ij sums over k other than i, j."""
    count, neurons = signs.shape
    weights = np.zeros((neurons, neurons))
    # That is W = growth * W + x u' + u x' with u = (x / 2 - W x) / N, so a block of patterns takes two
    # matrix products. Its size keeps the growth, and with it the rounding, small.
    growth, size = 1 + 2 / neurons, min(64, max(1, neurons // 4))
    with progress.track("Learning", count) as advance:
        for start in range(0, count, size):
            block = signs[start : start + size].astype(float)
            before, updates, diagonal = block @ weights, np.empty_like(block), np.zeros(neurons)
            for index, x in enumerate(block):
                earlier, theirs = block[:index], updates[:index]
                fields = before[index] + (theirs @ x) @ earlier + (earlier @ x) @ theirs - diagonal * x
                updates[index] = (x / 2 / growth**index - fields) / neurons / growth
                diagonal += 2 * x * updates[index]
            scale = growth ** len(block)
            _add_product(weights, scale, np.vstack([block, updates]), scale * np.vstack([updates, block]))
            advance(len(block))
            if np.abs(updates).max() > 1e100:
                raise ValueError(
                    f"Storkey's rule diverges on {count:,} patterns of {neurons:,} bits. "
                    "Store fewer, or use the default rule."
                )
    return weights


def projection(signs: np.ndarray) -> np.ndarray:
    """The lower triangle of the projection onto the span of the patterns, without its diagonal."""
    count, neurons = signs.shape
    basis = np.zeros((0, neurons))
    with progress.track("Learning", count) as advance:
        for start in range(0, count, _BLAS_ROWS):
            block = signs[start : start + _BLAS_ROWS].astype(float)
            for _ in range(2 if start else 0):  # twice is enough against cancellation
                block -= (block @ basis.T) @ basis
            powers, directions = np.linalg.eigh(block @ block.T)
            new = powers > 1e-9 * neurons
            rows = (directions[:, new] / np.sqrt(powers[new])).T @ block
            if new.any() and powers[new][0] < 1e-3 * powers[-1]:  # nearly dependent, so not quite orthonormal yet
                rows = 1.5 * rows - 0.5 * (rows @ rows.T) @ rows
            basis = np.vstack([basis, rows])
            advance(len(block))
    weights = np.zeros((neurons, neurons))
    if len(basis) < neurons:
        for start in range(0, neurons, _BLAS_ROWS):
            stop = start + _BLAS_ROWS
            np.matmul(basis[:, start:stop].T, basis[:, :stop], out=weights[start:stop, :stop])
        np.fill_diagonal(weights, 0)
    return weights


class RealWeights(NamedTuple):
    matrix: np.ndarray
    sigma: float  # their root mean square
    largest: float

    def quantizer(self, recipe: Recipe) -> Quantizer | None:
        span = self.largest / self.sigma if self.sigma else 1.0
        return None if recipe.levels is None else Quantizer.named(recipe.quantizer, recipe.levels, span)


def real_weights(signs: np.ndarray, rule: str) -> RealWeights:
    neurons = signs.shape[1]
    what = f"The {rule} rule on {neurons:,} neurons"
    checks.fits_in_memory(14 * neurons**2, what, "Use smaller patterns, or rule='hebb'.")
    matrix = {"storkey": storkey, "projection": projection}[rule](signs)
    mirror_lower(matrix)  # rounding must not break the symmetry
    largest = 0.0
    for start in range(0, neurons, _CACHED_ROWS):
        rows = matrix[start : start + _CACHED_ROWS]
        sizes = np.abs(rows)
        rows[sizes < _NOISE] = 0
        largest = max(largest, float(sizes.max()))
    sigma = float(np.linalg.norm(matrix)) / (neurons * (neurons - 1)) ** 0.5
    return RealWeights(matrix, sigma, largest if sigma else 0.0)


def learn(signs: np.ndarray, recipe: Recipe) -> Learned:
    neurons = signs.shape[1]
    real = real_weights(signs, recipe.rule)
    quantizer, ties = real.quantizer(recipe), recipe.tie_pattern(neurons)
    grid = Grid(-_FINE_TOP, _FINE_TOP, 0) if quantizer is None else Grid.holding(quantizer.values)

    def rounded(start: int, stop: int) -> np.ndarray:
        part = real.matrix[start:stop]
        if quantizer is None:
            rows = np.rint(part * (_FINE_TOP / (real.largest or 1)))
        else:
            rows = quantizer.apply(part, real.sigma, ties[start:stop, None] * ties)
            np.fill_diagonal(rows[:, start:], 0)
        return pad_rows(rows, grid.dtype)

    weights, cost = prune(
        Pairs(neurons, grid, rounded, row_seconds=5e-9 * neurons),
        recipe.levels or 2 * _FINE_TOP + 1,
        lambda: real.matrix[matrix_cells(neurons, True)],
        recipe,
    )
    return Learned(Network((weights,), np.zeros(neurons, np.int64)), cost)
