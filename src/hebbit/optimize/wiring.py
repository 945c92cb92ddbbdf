"""An Ising problem as the annealing kernel wants it: free of scale, in the narrowest type that holds it."""

import functools

import numpy as np
from scipy.sparse import csr_array

from hebbit.kernels import spins
from hebbit.kernels.layout import LANES, aligned, padded

_PIECE = 1 << 15
_INT16_RANGE = 16_000  # of the largest field; the weights are doubled
_FLOAT32_RANGE = 3e4  # of the largest field over a small coupling
_SMALL = 64  # neurons; here the exact optimum is in reach, and near ties decide it


def wire(couplings: csr_array, biases: np.ndarray) -> tuple[spins.Wiring, float]:
    """The wiring of a symmetric matrix with a zero diagonal, and the energy that it counts as 1."""
    count = len(biases)
    unit, dtype = _number_format(couplings, biases)
    values, biases = couplings.data / unit, biases / unit
    if dtype is np.int16:
        values, biases = np.rint(values, out=values), np.rint(biases)
    bases = biases - row_sums(couplings, values)
    dense = couplings.nnz > count * (48 + count / 12)
    starts, neighbours = couplings.indptr.astype(np.int64), couplings.indices.astype(np.uint32)
    if dense:
        order, lengths = np.arange(count), np.full(count, padded(count) | LANES)  # odd, to spread over the cache
    else:
        lengths = -(-np.diff(starts) // spins.GROUP) * spins.GROUP
        order = _update_order(starts, neighbours, lengths)
    row_starts = np.concatenate([[0], np.cumsum(lengths[order])])
    wiring = spins.Wiring(
        order.astype(np.uint32),
        row_starts,
        np.zeros(0 if dense else row_starts[-1], np.uint32),
        aligned((row_starts[-1],), dtype),
        bases[order].astype(dtype),
        biases[order],
        _noise(np.float64 if dtype is np.float64 else np.float32),
    )
    if dense:
        doubled = csr_array(((2 * values).astype(dtype), couplings.indices, couplings.indptr), (count, lengths[0]))
        doubled.toarray(out=wiring.weights.reshape(count, -1))
    else:
        places = np.empty(count, np.int64)
        places[order] = row_starts[:-1]
        spins.copy_rows(starts, neighbours, values, places, wiring)
    return wiring, unit


def row_sums(matrix: csr_array, values: np.ndarray) -> np.ndarray:
    """Of `values`, put in the places of the matrix's own."""
    sums = np.zeros(matrix.shape[0])
    filled = np.flatnonzero(np.diff(matrix.indptr))
    sums[filled] = np.add.reduceat(values, matrix.indptr[filled])
    return sums


def _number_format(couplings: csr_array, biases: np.ndarray) -> tuple[float, type]:
    sizes = np.abs(couplings.data)
    largest = (row_sums(couplings, sizes) + np.abs(biases)).max()
    if largest == 0:
        return 1.0, np.int16
    sizes = np.concatenate([sizes, np.abs(biases[biases != 0])])
    unit = sizes.min()
    if largest / _INT16_RANGE < unit and all(
        _are_whole(sizes[at : at + _PIECE] / unit) for at in range(0, len(sizes), _PIECE)
    ):
        return unit, np.int16
    sample = np.sort(sizes[:: len(sizes) // 1000 + 1])
    wide = largest / _FLOAT32_RANGE > sample[len(sample) // 10]
    return largest, np.float64 if wide or len(biases) <= _SMALL else np.float32


def _are_whole(values: np.ndarray) -> bool:
    return np.abs(values - np.rint(values)).max() < 1e-11


def _update_order(starts: np.ndarray, neighbours: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Neurons in a run share no coupling and have rows of one length, so the processor overlaps their updates."""
    colours = np.zeros(len(lengths), np.uint32)
    spins.colour_neurons(starts, neighbours, colours, np.zeros(lengths.max() + 2, np.int64))
    rank = np.minimum(colours, 255) * 256 + np.minimum(lengths // spins.GROUP, 255)
    return np.argsort(rank.astype(np.uint16), kind="stable")


@functools.cache
def _noise(dtype: type) -> np.ndarray:
    count = 2**spins.NOISE_BITS
    quantiles = -np.log((np.random.default_rng(0).permutation(count) + 0.5) / count)
    return np.resize(quantiles, count + LANES).astype(dtype)
