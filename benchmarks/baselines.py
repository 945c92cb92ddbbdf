"""Tuned float32 BLAS versions of storing and recalling, in which settled cues leave the batch."""

import numpy as np

import hebbit


def random_case(neurons, count, cues=1000, seed=0):
    random = np.random.default_rng([seed, neurons, count])
    patterns = random.choice(np.int8([-1, 1]), (count, neurons))
    return patterns, hebbit.corrupt(patterns[random.integers(count, size=cues)], flip=0.1, seed=seed)


def level_table(count, levels):
    """The quantized weight for each sum from -count to count; `count` is odd, so that no sum is 0."""
    return hebbit.Quantizer.named("clipped", levels).apply(np.arange(-count, count + 1), count**0.5).astype(np.float32)


def store(patterns, table):
    """The weights, and which patterns are stable."""
    x = patterns.astype(np.float32)
    weights = table[(x.T @ x).astype(np.int16) + len(x)]
    np.fill_diagonal(weights, 0)
    return weights, (x * (x @ weights) >= 0).all(axis=1)


def recall(fields, cues, max_steps=20):
    states, live = cues.astype(np.float32), np.arange(len(cues))
    for _ in range(max_steps):
        old = states[live]
        new = np.sign(fields(old) + np.float32(0.5) * old)
        states[live] = new
        live = live[(new != old).any(axis=1)]
        if not len(live):
            break
    return states


def matrix_fields(weights):
    weights = weights.astype(np.float32)
    return lambda states: states @ weights


def matrix_free_fields(patterns):
    x = patterns.astype(np.float32)
    return lambda states: (states @ x.T) @ x - np.float32(len(x)) * states


def pair_product_fields(tensor):
    neurons = len(tensor)
    weights = np.ascontiguousarray(tensor[(slice(None), *np.triu_indices(neurons, 1))], np.float32)

    def fields(states):
        # A neuron a row, so that each run of products is one contiguous multiplication.
        columns = np.ascontiguousarray(states.T)
        products, start = np.empty((weights.shape[1], len(states)), np.float32), 0
        for first in range(neurons - 1):
            np.multiply(columns[first], columns[first + 1 :], out=products[start : start + neurons - 1 - first])
            start += neurons - 1 - first
        return products.T @ weights.T

    return fields
