"""Kohonen's online rule in float32. The map is blocks by columns by LANES: each lane of a vector is a unit."""

import numpy as np

from hebbit.kernels.bits import lowest_bit
from hebbit.kernels.compiler import kernel
from hebbit.kernels.elementary import exp
from hebbit.kernels.layout import LANES
from hebbit.kernels.vectors import fill, fma, item, lane_min, lane_numbers, load, mask_bits, store, where

_NEGLIGIBLE = 1e-7  # a pull that float32 would round away


@kernel
def organise(
    units: np.ndarray,
    places: np.ndarray,
    count: int,
    rows: np.ndarray,
    order: np.ndarray,
    rates: np.ndarray,
    widths: np.ndarray,
) -> None:
    """Pull the first `count` units towards each row, by a Gaussian of their distance from its winner in `places`."""
    columns, zero, winner = rows.shape[1], fill(np.float32(0)), 0
    # One reading of the map both learns a row and finds the winner of the next.
    for turn in range(-1, len(order)):
        now, then = order[max(turn, 0)] * columns, order[min(turn + 1, len(order) - 1)] * columns
        rate, falloff = (rates[turn], -0.5 / widths[turn] ** 2) if turn >= 0 else (0.0, 0.0)
        x, y, least = places[0, winner], places[1, winner], np.float32(np.inf)
        for block in range(len(units)):
            across, down = load(places, block * LANES) - x, load(places, places.shape[1] + block * LANES) - y
            pull = exp((across * across + down * down) * falloff) * rate
            pull = where(pull > _NEGLIGIBLE, pull, 0)
            at, total = block * columns * LANES, zero
            if mask_bits(pull > 0):
                for column in range(columns):
                    weight = load(units, at + column * LANES)
                    weight = fma(item(rows, now + column) - weight, pull, weight)
                    store(units, at + column * LANES, weight)
                    gap = weight - item(rows, then + column)
                    total = fma(gap, gap, total)
            else:
                for column in range(columns):
                    gap = load(units, at + column * LANES) - item(rows, then + column)
                    total = fma(gap, gap, total)
            total = where(lane_numbers(zero) < count - block * LANES, total, np.inf)
            nearest = lane_min(total)
            if nearest < least:
                least, winner = nearest, block * LANES + lowest_bit(mask_bits(total == nearest))
