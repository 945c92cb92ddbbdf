"""The layout in which a kernel treats many units or rows at once: one in each lane of a vector."""

import numpy as np

from hebbit.kernels.layout import LANES, aligned


def into_lanes(matrix: np.ndarray, lanes: int = LANES, room: int = 0) -> np.ndarray:
    """Blocks by columns by lanes, filled up with zeros to whole blocks that hold `room` more rows."""
    whole, rest = divmod(len(matrix), lanes)
    result = aligned((-(-(len(matrix) + room) // lanes), matrix.shape[1], lanes), matrix.dtype)
    result[:whole] = matrix[: whole * lanes].reshape(whole, lanes, matrix.shape[1]).swapaxes(1, 2)
    if rest:
        result[whole, :, :rest] = matrix[-rest:].T
    return result


def out_of_lanes(blocks: np.ndarray, count: int) -> np.ndarray:
    used = blocks[: -(-count // blocks.shape[2])]
    return used.swapaxes(1, 2).reshape(-1, blocks.shape[1])[:count]
