"""A chip's fault map: an array like the weights, NaN where a cell works and else the value it is stuck at."""

import itertools

import numpy as np
from numpy.typing import ArrayLike

_LARGEST = 2**24  # float32 holds these exactly


def as_fault_map(stuck: ArrayLike, order: int) -> np.ndarray:
    """Checked, read-only, and with NaN wherever an index repeats, as no such cell exists."""
    try:
        faults = np.array(stuck, float)
    except (TypeError, ValueError):
        raise ValueError("stuck must be an array of numbers, with NaN where a cell works.") from None
    if faults.ndim != order + 1 or len(set(faults.shape)) != 1:
        raise ValueError(
            f"stuck must be like the weights, with {order + 1} axes of length N, but its shape is {faults.shape}."
        )
    if (wrong := ~np.isnan(faults) & ((faults != np.rint(faults)) | (np.abs(faults) > _LARGEST))).any():
        place = np.unravel_index(wrong.argmax(), faults.shape)
        raise ValueError(
            f"stuck must hold whole weights or NaN, but stuck[{', '.join(map(str, place))}] is {faults[place]}."
        )
    faults = faults.astype(np.float32)
    axes = np.indices(faults.shape, sparse=True)
    for one, other in itertools.combinations(range(faults.ndim), 2):
        np.copyto(faults, np.nan, where=axes[one] == axes[other])
    if not all(_same_when_swapped(faults, axis) for axis in range(1, order)):
        raise ValueError("stuck must be symmetric in every axis but the first, as a set of inputs has no order.")
    faults.flags.writeable = False
    return faults


def _same_when_swapped(faults: np.ndarray, axis: int) -> bool:
    return np.array_equal(faults, faults.swapaxes(axis, axis + 1), equal_nan=True)


def is_symmetric(faults: np.ndarray | None) -> bool:
    return faults is None or _same_when_swapped(faults, 0)
