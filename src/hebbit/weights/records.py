"""A network as plain settings and arrays, for a memory file, and back. docs/memory-files.md has the layout."""

import math
from typing import Any

import numpy as np

from hebbit.kernels.layout import LANES, blocks
from hebbit.kernels.planes import Planes, pack
from hebbit.weights.base import Terms, Weights
from hebbit.weights.cells import cells_of
from hebbit.weights.hebbian import Hebbian
from hebbit.weights.higher import Higher, indices_at
from hebbit.weights.network import Network
from hebbit.weights.packing import Grid
from hebbit.weights.pairs import Pairs

Arrays = dict[str, np.ndarray]


def record_network(network: Network) -> tuple[list[dict[str, Any]], Arrays]:
    settings, arrays = [], {"bias": network.bias}
    for weights in network.weights:
        name, grid = f"weights{weights.order}", weights.grid
        settings.append({"order": weights.order, "symmetric": weights.symmetric, "grid": list(grid)})
        if isinstance(weights, Hebbian):
            settings[-1]["grid"] = None
            arrays[name] = np.packbits(weights.signs > 0, axis=1, bitorder="little")
        elif isinstance(weights, Pairs):
            arrays[name] = _by_row(weights.planes, weights.neurons)
        else:
            values = cells_of(weights)
            rows = np.pad(values, (0, -len(values) % LANES**2)).reshape(-1, LANES**2)
            planes = grid.planes(*rows.shape)
            pack(planes, 0, rows)
            arrays[name] = _by_row(planes, len(rows))
    return settings, arrays


def restore_network(settings: list[dict[str, Any]], arrays: Arrays) -> Network:
    """Raises ValueError, KeyError or TypeError unless every size agrees, as kernels check no bounds."""
    bias = arrays["bias"]
    orders = [part["order"] for part in settings]
    _expect(bias.dtype == np.int64 and bias.ndim == 1 and len(bias) > 1, "the bias is not a row of integers")
    _expect(len(orders) == 1 or (len(orders) == 2 and orders[0] == 1 < orders[1]), "the orders do not rise from 1")
    _expect(all(type(order) is int and 0 < order < len(bias) for order in orders), "an order is out of range")
    weights = tuple(_restore(part, arrays[f"weights{part['order']}"], len(bias)) for part in settings)
    exact = any(isinstance(part, Hebbian) for part in weights)
    _expect(not exact or (len(weights) == 1 and not bias.any()), "exact Hebb weights do not stand alone")
    return Network(weights, bias)


def unpack_signs(packed: np.ndarray, neurons: int) -> np.ndarray:
    expected = packed.dtype == np.uint8 and packed.shape[1:] == (-(-neurons // 8),) and len(packed) > 0
    _expect(expected, "the patterns do not fit the neurons")
    return np.unpackbits(packed, axis=1, count=neurons, bitorder="little").view(np.int8) * np.int8(2) - np.int8(1)


def _expect(condition: bool, otherwise: str) -> None:
    if not condition:
        raise ValueError(otherwise)


def _by_row(planes: Planes, rows: int) -> np.ndarray:
    _, depth, words, _ = planes.bits.shape
    return np.ascontiguousarray(planes.bits.transpose(0, 3, 1, 2).reshape(-1, depth, words)[:rows])


def _rows_of(by_row: np.ndarray, grid: Grid, start: int, stop: int) -> np.ndarray:
    planes = grid.planes(stop - start, by_row.shape[2] * LANES)
    part = np.pad(by_row[start:stop], ((0, -(stop - start) % LANES), (0, 0), (0, 0)))
    planes.bits[:] = part.reshape(-1, LANES, *by_row.shape[1:]).transpose(0, 2, 3, 1)
    return grid.unpack(planes, 0, stop - start)


def _restore(settings: dict[str, Any], array: np.ndarray, neurons: int) -> Weights:
    order, symmetric = settings["order"], bool(settings["symmetric"])
    if settings["grid"] is None:
        return Hebbian(unpack_signs(array, neurons), order)
    grid = Grid(*settings["grid"])
    sane = all(type(part) is int for part in grid) and -(2**31) < grid.low <= grid.high < 2**31
    _expect(sane and 0 <= grid.shift < 32, "the levels are out of range")
    count = math.comb(neurons, order + 1) if symmetric else neurons * math.comb(neurons, order)
    rows, words = (neurons, blocks(neurons)) if order == 1 else (-(-count // LANES**2), LANES)
    _expect(array.dtype == np.uint32 and array.shape == (rows, grid.depth, words), "the weights do not fit the neurons")
    if order == 1 and symmetric:

        def matrix_rows(start: int, stop: int) -> np.ndarray:
            part = _rows_of(array, grid, start, stop)
            np.fill_diagonal(part[:, start:], 0)
            return part

        return Pairs(neurons, grid, matrix_rows)
    values = _rows_of(array, grid, 0, rows)
    if order == 1:
        np.fill_diagonal(values, 0)
        return Pairs.from_matrix(values[:, :neurons], grid, symmetric=False)
    ranks = np.flatnonzero(values.ravel()[:count])
    terms = Terms(indices_at(ranks, neurons, order, symmetric), values.ravel()[ranks])
    return Higher.from_terms(neurons, terms, symmetric)
