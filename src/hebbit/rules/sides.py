"""Biases for recall from one side of a pair.

The robust rule sets each bias for whole, slightly noisy patterns. With a whole side unknown, similar patterns
often end at one shared blend, and small moves of the biases lead most of them away from it.
"""

from dataclasses import replace

import numpy as np

from hebbit import progress
from hebbit.kernels.chance import corrupt_rows, key_of
from hebbit.rules.recipe import Learned, Recipe, bias_bits
from hebbit.rules.robust import connected_neurons
from hebbit.weights.network import Network

Side = tuple[slice, np.ndarray]  # the neurons that a cue knows, and the patterns that they identify
_ROUNDS, _LESSON_CUES, _TEST_CUES = 24, 200, 1000
_RATE = 0.2  # of a neuron's usual field
_FLIP = 0.1
_FEW_MISSES = 0.005
_EDGE = 0.1  # of the range in which all patterns are stable, left free at each end


def _errors(network: Network, update: str, side: Side, count: int, key: np.uint64) -> np.ndarray:
    """For each of `count` cues, a fifth of them clean, its pattern less the state reached."""
    known, patterns = side
    targets = patterns[np.random.default_rng(key).permutation(max(count, len(patterns)))[:count] % len(patterns)]
    given, cues = targets[:, known].copy(), np.zeros_like(targets)
    corrupt_rows(given[count // 5 :], 0, round(_FLIP * given.shape[1]), 0, key)
    cues[:, known] = given
    return targets - network.run(cues, update).states


def tune_biases(learned: Learned, signs: np.ndarray, sides: list[Side], recipe: Recipe, update: str) -> Learned:
    """Move each bias against the errors of recall, as a perceptron would. Stable patterns stay stable.

    The old biases stay unless the new miss fewer cues in all, and hardly more from any side.
    """
    network, cost = learned

    def misses(candidate: Network) -> np.ndarray:
        tests = (_errors(candidate, update, side, _TEST_CUES, key_of(recipe.seed, 5)) for side in sides)
        return np.array([errors.any(axis=1).mean() for errors in tests])

    if (before := misses(network)).max() <= _FEW_MISSES:
        return learned
    bias, far = network.bias.astype(float), 2.0 * network.bound
    sums = network.fields(signs) - bias
    low, high = -np.where(signs > 0, sums, far).min(axis=0), -np.where(signs > 0, -far, sums).max(axis=0)
    edge = _EDGE * (high - low)
    low, high = (np.where(edge > 0, end, bias) for end in (np.minimum(low + edge, bias), np.maximum(high - edge, bias)))
    probes = np.random.default_rng(recipe.seed).choice(np.array([-1, 1], np.int8), (64, network.neurons))
    rates, tuned = _RATE * network.fields(probes).std(axis=0), network
    with progress.track("Tuning", _ROUNDS) as advance:
        for turn in range(_ROUNDS):
            errors = np.vstack(
                [_errors(tuned, update, side, _LESSON_CUES, key_of(recipe.seed, 6, turn)) for side in sides]
            )
            pull = errors.sum(axis=0) / (np.count_nonzero(errors.any(axis=1)) + 4)
            bias = np.clip(bias + (1 - turn / _ROUNDS) * rates * pull, low, high)
            tuned = replace(network, bias=np.rint(bias).astype(np.int64))
            advance(1)
    change = misses(tuned) - before
    if change.sum() >= 0 or change.max() > _FEW_MISSES:
        return learned
    connected = connected_neurons(signs, recipe)
    growth = bias_bits(tuned.bias[connected]) - bias_bits(network.bias[connected])
    return Learned(tuned, cost._replace(bias_bits=cost.bias_bits + growth))
