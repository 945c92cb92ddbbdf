"""Weights of one order as a flat row of cells, for work that treats every cell alike: pruning and faults.

Symmetric weights have a cell for each set, in colexicographic order.
"""

import math

import numpy as np

from hebbit.weights.base import Terms, Weights
from hebbit.weights.higher import Higher
from hebbit.weights.pairs import Pairs, off_diagonal
from hebbit.weights.sets import sets_at

_BLOCK = 256


def matrix_cells(neurons: int, symmetric: bool) -> np.ndarray:
    """The mask that picks a matrix's cells, in the order of `Pairs.value_chunks`."""
    return np.tri(neurons, k=-1, dtype=bool) if symmetric else ~np.eye(neurons, dtype=bool)


def to_matrix(cells: np.ndarray, neurons: int, symmetric: bool = True) -> np.ndarray:
    matrix = np.zeros((neurons, neurons), cells.dtype)
    if not symmetric:
        off_diagonal(matrix)[:] = cells.reshape(-1, neurons)
        return matrix
    for start in range(0, neurons, _BLOCK):
        rows, stop = matrix[start : start + _BLOCK, : start + _BLOCK], min(start + _BLOCK, neurons)
        rows[np.tri(stop - start, stop, start - 1, bool)] = cells[math.comb(start, 2) : math.comb(stop, 2)]
    mirror_lower(matrix)
    return matrix


def mirror_lower(matrix: np.ndarray) -> None:
    """Copy the lower triangle over the upper, in blocks that fit the cache."""
    for row in range(0, len(matrix), _BLOCK):
        rows = slice(row, row + _BLOCK)
        square = matrix[rows, rows]
        np.copyto(square, square.T, where=~np.tri(len(square), dtype=bool))
        for column in range(0, row, _BLOCK):
            matrix[column : column + _BLOCK, rows] = matrix[rows, column : column + _BLOCK].copy().T


def cells_of(weights: Weights) -> np.ndarray:
    return np.concatenate(list(weights.value_chunks()))


def from_cells(cells: np.ndarray, neurons: int, order: int) -> Weights:
    """Symmetric weights."""
    if order == 1:
        return Pairs.from_matrix(to_matrix(cells, neurons), symmetric=True)
    ranks = np.flatnonzero(cells)
    return Higher.from_terms(neurons, Terms(sets_at(ranks, neurons, order + 1), cells[ranks]), True)


def from_terms(terms: Terms, neurons: int, symmetric: bool) -> Weights:
    indices, values = terms
    if indices.shape[1] > 2:
        return Higher.from_terms(neurons, terms, symmetric)
    matrix = np.zeros((neurons, neurons), values.dtype)
    matrix[indices[:, 0], indices[:, 1]] = values
    if symmetric:
        matrix[indices[:, 1], indices[:, 0]] = values
    return Pairs.from_matrix(matrix, symmetric=symmetric)


def from_tensor(tensor: np.ndarray) -> Weights:
    """From integers with order + 1 axes that are 0 wherever an index repeats."""
    if tensor.ndim == 2:
        return Pairs.from_matrix(tensor)
    swaps = [np.array_equal(tensor, tensor.swapaxes(axis, axis + 1)) for axis in range(tensor.ndim - 1)]
    if not all(swaps[1:]):
        raise ValueError("weights must be symmetric in every axis but the first, as a set of inputs has no order.")
    indices = np.argwhere(tensor)
    indices = indices[(np.diff(indices[:, 0 if swaps[0] else 1 :]) > 0).all(axis=1)]
    return Higher.from_terms(len(tensor), Terms(indices, tensor[tuple(indices.T)]), swaps[0])


def directed(sets: np.ndarray) -> np.ndarray:
    """Each set once for each of its neurons, with that neuron first; a set's rows stay together."""
    size = sets.shape[1]
    return sets[:, [[fed, *range(fed), *range(fed + 1, size)] for fed in range(size)]].reshape(-1, size)
