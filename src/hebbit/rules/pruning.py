"""Fewer interconnections: the largest ones, or a seeded set that needs no stored indices."""

from collections.abc import Callable

import numpy as np

from hebbit import checks
from hebbit.rules.recipe import Cost, Recipe
from hebbit.weights.base import Weights
from hebbit.weights.cells import cells_of, from_cells
from hebbit.weights.sets import count_sets


def kept_count(total: int, keep: float) -> int:
    return min(total, max(1, round(keep * total)))


def seeded_ranks(total: int, count: int, seed: int) -> np.ndarray:
    """`count` of the places below `total`, rising."""
    return np.sort(np.random.default_rng([seed, 2]).choice(total, count, replace=False, shuffle=False))


def largest_ranks(sizes: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The places of the `count` largest, rising. Of equal ones a seeded few stay, so that the count is exact."""
    least = np.partition(sizes, -count)[-count]
    above, level = np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)
    return np.sort(np.concatenate([above, level[seeded_ranks(len(level), count - len(above), seed)]]))


def mask_bits(total: int, count: int) -> int:
    """To say which cells exist: a bit for each, or an index for each that does, whichever is less."""
    return 0 if count == total else min(total, count * (total - 1).bit_length())


def prune(weights: Weights, levels: int, raw: Callable[[], np.ndarray], recipe: Recipe) -> tuple[Weights, Cost]:
    """Keep what the recipe asks for. `raw` gives the cells before quantizing."""
    total = count_sets(weights.neurons, weights.order)
    if recipe.keep is None or (count := kept_count(total, recipe.keep)) == total:
        return weights, Cost(total, levels)
    checks.fits_in_memory(
        8 * total + 48 * count, f"Pruning {total:,} weights", "Use a lower order or smaller patterns."
    )
    seeded = recipe.selection == "seeded"
    ranks = seeded_ranks(total, count, recipe.seed) if seeded else largest_ranks(np.abs(raw()), count, recipe.seed)
    cells = cells_of(weights)
    kept = np.zeros_like(cells)
    kept[ranks] = cells[ranks]
    cost = Cost(count, levels, mask_bits=0 if seeded else mask_bits(total, count))
    return from_cells(kept, weights.neurons, weights.order), cost
