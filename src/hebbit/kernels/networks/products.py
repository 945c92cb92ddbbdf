"""Matrix products in float32, for matrices so small that a call to BLAS would cost more than the sums."""

import numpy as np
from numba.core.registry import cpu_target

from hebbit.kernels.compiler import inline
from hebbit.kernels.vectors import Vec, filler, fma, item, loader

# ROWS sums of two registers each keep the multipliers busy, and do not spill.
ROWS, WIDTH = 4, 32 if "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2] else 16
ZERO = np.float32(0)
load, fill = loader(WIDTH), filler(WIDTH)


@inline
def product(
    left: np.ndarray, at: int, row_step: int, step: int, right: np.ndarray, to: int, stride: int, terms: int
) -> tuple[Vec, Vec, Vec, Vec]:
    """Four rows by one vector of a matrix product. The two steps let `left` be read transposed."""
    first = second = third = fourth = fill(ZERO)
    for _ in range(terms):
        part = load(right, to)
        first = fma(part, item(left, at), first)
        second = fma(part, item(left, at + row_step), second)
        third = fma(part, item(left, at + 2 * row_step), third)
        fourth = fma(part, item(left, at + 3 * row_step), fourth)
        at, to = at + step, to + stride
    return first, second, third, fourth
