"""Sample direct convergence with few patterns, at a cost that does not grow with the number of neurons.

Neurons with the same bits in all patterns are of one kind and have one field, so only their numbers are drawn.
A quantized weight is a sum of products of the patterns (its Walsh series), and each product acts as one exact
Hebb pattern. Faults enter as normal noise, which needs many inputs.
"""

import math

import numpy as np
from scipy.special import ndtr

from hebbit.theory.case import Case
from hebbit.theory.laws import Term, krawtchouk

_MOST_PATTERNS = 11
_LEAST_FAULTY_INPUTS = 200
_BATCH_ENTRIES = 1 << 16


def _table(case: Case) -> np.ndarray:
    """The weight of a set by its kind: a bit for each pattern, set where the product is -1, and one for any ties."""
    differing = np.bitwise_count(np.arange(1 << case.patterns)).astype(int)
    table = case.table(case.patterns - 2 * differing)
    return table[:, 0] if (table[:, 0] == table[:, 1]).all() else table.T.ravel()


def trial_seconds(case: Case) -> float:
    if case.patterns > _MOST_PATTERNS or (case.fault_rate and case.inputs < _LEAST_FAULTY_INPUTS):
        return math.inf
    kinds = len(_table(case))
    return kinds * (6e-8 + 3e-11 * kinds)


def sample(case: Case, term: Term, trials: int, random: np.random.Generator) -> tuple[float, float]:
    """The probability of direct convergence, and the bit error."""
    table, neurons = _table(case), case.neurons
    kinds = np.arange(len(table))
    odd = kinds[np.bitwise_count(kinds) % 2 == 1]  # quantizers are symmetric, so the other products drop out
    products = 1.0 - 2 * (np.bitwise_count(kinds[:, None] & odd) % 2)
    series = term.gain * (table @ products) / len(table)
    noise = math.sqrt(case.inputs * term.own_variance)
    # The lowest bit of a kind says that the cue is wrong there, and then the neuron must flip.
    sides, evenly = 1 - 2 * (kinds % 2), np.full(len(kinds) // 2, 2 / len(kinds))
    shares = np.full(neurons + 2, np.nan)
    direct = wrong = 0.0
    size = max(256, _BATCH_ENTRIES // len(kinds))
    for start in range(0, trials, size):
        batch = min(size, trials - start)
        drawn = [random.multinomial(count, evenly, batch) for count in (neurons - case.distance, case.distance)]
        counts = np.stack(drawn, axis=-1).reshape(batch, -1).astype(float)
        differing = ((neurons - counts @ products) / 2).astype(int)
        for places in differing, differing - 1:
            new = np.unique(places[np.isnan(shares[places])])
            shares[new] = krawtchouk(case.order, new, neurons - 1)
        same, opposite = shares[differing] * series / 2, shares[differing - 1] * series / 2
        margins = sides * ((same - opposite).sum(axis=1, keepdims=True) + (same + opposite) @ products.T + 0.5)
        chances = ndtr(-margins / noise) if noise else (margins < 0).astype(float)
        direct += np.exp(np.sum(counts * np.log1p(-np.minimum(chances, 1 - 1e-16)), axis=1)).sum()
        wrong += np.vdot(counts, chances)
    return direct / trials, wrong / trials / neurons
