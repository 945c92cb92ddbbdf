"""Weights from elsewhere, checked and packed."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

from hebbit.rules.recipe import Cost, Learned, bias_bits
from hebbit.weights.cells import from_tensor
from hebbit.weights.network import Network
from hebbit.weights.sets import count_sets

_LARGEST = 2**31 - 1


def as_integers(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be an array of whole numbers, but holds {array.dtype}.")
    wrong = (array < -_LARGEST) | (array > _LARGEST)
    if array.dtype.kind == "f":
        wrong |= array != np.rint(array)
    if wrong.any():
        place = np.unravel_index(wrong.argmax(), array.shape)
        raise ValueError(
            f"{name} must be whole numbers of up to 32 bits, but {name}[{', '.join(map(str, place))}] is "
            f"{array[place]}. Scale and round them first."
        )
    return array if array.dtype.kind == "i" else array.astype(np.int32)


def adopt(weights: ArrayLike, bias: ArrayLike | None) -> Learned:
    tensor = as_integers(weights, "weights")
    if tensor.ndim < 2 or len(set(tensor.shape)) != 1 or len(tensor) < tensor.ndim:
        raise ValueError(f"weights must have order + 1 axes of length N > order, but the shape is {tensor.shape}.")
    neurons, order = len(tensor), tensor.ndim - 1
    biases = np.zeros(neurons, np.int64) if bias is None else as_integers(bias, "bias").astype(np.int64)
    if biases.shape != (neurons,):
        raise ValueError(f"bias must have shape ({neurons},), but the shape is {biases.shape}.")
    for axes in itertools.combinations(range(tensor.ndim), 2):
        if tensor.diagonal(0, *axes).any():
            raise ValueError(
                "weights must be 0 wherever an index repeats, as no neuron feeds itself. "
                "For a matrix, call np.fill_diagonal(weights, 0)."
            )
    packed = from_tensor(tensor)
    cost = Cost(count_sets(neurons, order, packed.symmetric), len(packed.histogram()[0]), bias_bits(biases))
    return Learned(Network((packed,), biases), cost)
