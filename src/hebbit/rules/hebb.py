"""Hebb's rule at any order: a weight is the sum over the patterns of the product of its neurons' bits."""

import math

import numpy as np

from hebbit.quantizers import Quantizer, hebb_table
from hebbit.rules.pruning import prune
from hebbit.rules.recipe import Learned, Recipe
from hebbit.weights.base import Weights
from hebbit.weights.cells import cells_of
from hebbit.weights.hebbian import Hebbian
from hebbit.weights.network import Network


def quantizer_for(recipe: Recipe, patterns: int) -> Quantizer | None:
    """For sums of `patterns` signs, whose sigma and span are both its root."""
    return None if recipe.levels is None else Quantizer.named(recipe.quantizer, recipe.levels, math.sqrt(patterns))


def learn(signs: np.ndarray, recipe: Recipe) -> Learned:
    patterns, neurons = signs.shape
    exact = Hebbian(signs, recipe.order)
    weights: Weights = exact
    if quantizer := quantizer_for(recipe, patterns):
        table = hebb_table(np.arange(-patterns, patterns + 1, 2), patterns, quantizer)
        has_ties = (table[:, 0] != table[:, 1]).any()
        weights = exact.mapped(table.ravel(), recipe.tie_pattern(neurons) if has_ties else None)
    weights, cost = prune(weights, recipe.levels or patterns + 1, lambda: cells_of(exact), recipe)
    return Learned(Network((weights,), np.zeros(neurons, np.int64)), cost)
