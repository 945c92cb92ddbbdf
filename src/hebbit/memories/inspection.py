"""Views of a memory's weights that stay small whatever its size."""

import math
from typing import NamedTuple

import numpy as np

from hebbit.memories.memory import Memory
from hebbit.rules.hebb import quantizer_for
from hebbit.rules.rounded import real_weights
from hebbit.weights.cells import matrix_cells
from hebbit.weights.hebbian import Hebbian
from hebbit.weights.network import Network

_SAMPLED_WEIGHTS = 1 << 22


class Spread(NamedTuple):
    """A histogram of the weights: before quantizing, with the thresholds, if there was a quantizer."""

    centres: np.ndarray
    counts: np.ndarray
    thresholds: np.ndarray
    title: str


class MatrixView(NamedTuple):
    weights: np.ndarray
    title: str


def _evenly(neurons: int, most: int) -> np.ndarray:
    return np.arange(0, neurons, -(-neurons // most))


def matrix_view(memory: Memory, most: int) -> MatrixView:
    """The weights between at most `most` neurons. Above order 1, those that also take in some middle neurons."""
    shown = _evenly(memory.neurons, most)
    others = (np.arange(memory.order - 1) + memory.neurons // 2) % memory.neurons
    probes = np.zeros((len(shown), memory.neurons), np.int8)
    probes[np.arange(len(shown)), shown] = probes[:, others] = 1
    top = Network(memory.network.weights[-1:], np.zeros(memory.neurons, np.int64))
    title = "Weights" + (f" that include neuron {', '.join(map(str, others))}" if len(others) else "")
    if len(shown) < memory.neurons:
        title += f", one neuron in {shown[1]}"
    return MatrixView(top.fields(probes)[:, shown].T, title)


def weight_spread(memory: Memory, most_bins: int) -> Spread:
    recipe, patterns, quantizer, sigma = memory.recipe, memory.patterns, None, 1.0
    if memory.damages:
        recipe = None  # the weights are no longer the quantizer's
    if recipe and patterns and recipe.rule == "hebb":
        quantizer, sigma = quantizer_for(recipe, len(patterns)), math.sqrt(len(patterns))
        sample = _evenly(memory.neurons, max(2 * memory.order + 2, int(_SAMPLED_WEIGHTS ** (1 / (memory.order + 1)))))
        values, counts = Hebbian(patterns.flat[:, sample], memory.order).histogram()
    elif recipe and patterns and recipe.rule != "robust" and recipe.levels:
        real = real_weights(patterns.flat, recipe.rule)
        quantizer, sigma = real.quantizer(recipe), real.sigma
        values, counts = np.unique(real.matrix[matrix_cells(memory.neurons, True)], return_counts=True)
    else:
        values, counts = memory.network.weights[-1].histogram()
        if memory.levels % 2 == 0 and values.any():  # no level is 0, so those are absent connections
            values, counts = values[values != 0], counts[values != 0]
    if len(values) > most_bins:
        # Whole steps of a lattice, or else the bars would hold unequal numbers of possible values.
        step = np.gcd.reduce(np.diff(values)) if values.dtype.kind == "i" else np.ptp(values) / 10_000
        width = step * math.ceil((np.ptp(values) / step + 1) / most_bins)
        counts = np.bincount(((values - values[0]) // width).astype(int), counts).astype(np.int64)
        values = values[0] + (width - step) / 2 + width * np.arange(len(counts))
    if quantizer is None:
        return Spread(values, counts, np.zeros(0), "Weights by value")
    upper = np.array(quantizer.thresholds) * sigma
    thresholds = np.concatenate([-upper[::-1], [0] if quantizer.outputs[0] else [], upper])
    return Spread(values, counts, thresholds, f"Weights before quantizing, {quantizer.name} thresholds")
