"""Any rule's weights between two layers, with none inside either."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hebbit import checks
from hebbit.rules import learning
from hebbit.rules.hebb import quantizer_for
from hebbit.rules.pruning import kept_count, largest_ranks, mask_bits, seeded_ranks
from hebbit.rules.recipe import Cost, Learned, Recipe, bias_bits
from hebbit.weights.layers import Layers


def whole_fault_map(stuck: Any, shape: tuple[int, int]) -> np.ndarray:
    """A map of the cells between the layers, as one of the cells between all neurons."""
    if np.shape(stuck) != shape:
        raise ValueError(f"stuck must be like the weights, of shape {shape}, but its shape is {np.shape(stuck)}.")
    faults, split = np.full((sum(shape),) * 2, np.nan), shape[0]
    faults[:split, split:] = stuck
    faults[split:, :split] = faults[:split, split:].T
    return faults


def is_plain_hebb(recipe: Recipe) -> bool:
    return recipe.rule == "hebb" and recipe.levels is None and recipe.keep is None and recipe.stuck is None


def learn(signs: np.ndarray, split: int, recipe: Recipe) -> Learned:
    """The first `split` neurons are one layer."""
    if recipe.order != 1:
        raise ValueError(f"Two layers are joined by a matrix, so order={recipe.order} does not go with bipartite=True.")
    shape = split, signs.shape[1] - split
    total = math.prod(shape)
    checks.fits_in_memory(24 * total, f"{total:,} weights", "Use smaller patterns (size= resizes pictures).")
    fixed = None if recipe.stuck is None else recipe.stuck[:split, split:]
    count, mask = total if recipe.keep is None else kept_count(total, recipe.keep), 0
    if count < total:
        if recipe.selection == "seeded":
            ranks = seeded_ranks(total, count, recipe.seed)
        else:
            fine = _weights(signs, split, replace(recipe, levels=None, quantizer=None), None)[0]
            ranks, mask = largest_ranks(np.abs(fine).ravel(), count, recipe.seed), mask_bits(total, count)
        kept = np.zeros(shape, np.float32)
        kept.flat[ranks] = np.nan if fixed is None else fixed.flat[ranks]
        fixed = kept
    matrix, bias, levels = _weights(signs, split, recipe, fixed)
    network = Layers.between(matrix, bias, signs if is_plain_hebb(recipe) else None)
    return Learned(network, Cost(count, levels, bias_bits(bias), mask))


def _weights(
    signs: np.ndarray, split: int, recipe: Recipe, fixed: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, int]:
    """The matrix, the biases and the number of levels. `fixed` is NaN where a weight is free."""
    count, neurons = signs.shape
    if recipe.rule != "hebb":
        shape = split, neurons - split
        faults = whole_fault_map(np.full(shape, np.nan) if fixed is None else fixed, shape)
        faults[:split, :split] = faults[split:, split:] = 0
        network, cost = learning.learn(signs, replace(recipe, keep=None, select=None, stuck=faults))
        return network.weights[0].tensor()[:split, split:], network.bias, cost.levels
    reals: np.ndarray = signs.astype(np.float32 if count < 1 << 24 else np.float64)
    matrix = (reals[:, :split].T @ reals[:, split:]).astype(np.int32)
    if quantizer := quantizer_for(recipe, count):
        ties = recipe.tie_pattern(neurons)
        table = quantizer.apply(np.arange(-count, count + 1)[:, None], math.sqrt(count), ties=[1, -1])
        matrix = table.ravel()[2 * (matrix + count) + (ties[:split, None] != ties[split:])]
    if fixed is not None:
        matrix = np.where(np.isnan(fixed), matrix, fixed).astype(np.int32)
    return matrix, np.zeros(neurons, np.int64), recipe.levels or count + 1
