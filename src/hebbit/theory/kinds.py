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
_BATCH_ENTRIES = 1 << 16


def _table(case: Case) -> np.ndarray:
    """The weight of a set by its kind: a bit for each pattern, set where the product is -1, and one for any ties."""
    differing = np.bitwise_count(np.arange(1 << case.patterns)).astype(int)
    table = case.table(case.patterns - 2 * differing)
    return table[:, 0] if (table[:, 0] == table[:, 1]).all() else table.T.ravel()


def trial_seconds(case: Case) -> float:
    if case.patterns > _MOST_PATTERNS:
        return math.inf
    kinds = len(_table(case))
    return kinds * (6e-8 + 5e-11 * kinds)


def _draw_counts(random: np.random.Generator, neurons: int, kinds: int, trials: int) -> np.ndarray:
    """How many neurons are of each kind, by the cheapest way: a multinomial draw is slow for each kind."""
    if neurons < 16 * kinds:
        drawn = random.integers(0, kinds, (trials, neurons), np.uint16) + kinds * np.arange(trials)[:, None]
        return np.bincount(drawn.ravel(), minlength=trials * kinds).reshape(trials, kinds)
    if kinds < 64:
        return random.multinomial(neurons, np.full(kinds, 1 / kinds), trials)
    scatter = random.standard_normal((trials, kinds), np.float32) * math.sqrt(neurons / kinds)
    return scatter - scatter.mean(axis=1, keepdims=True) + neurons / kinds


def sample(case: Case, term: Term, trials: int, random: np.random.Generator) -> tuple[float, float]:
    """The probability of direct convergence, and the bit error."""
    table, neurons = _table(case), case.neurons
    kinds = np.arange(len(table))
    odd = kinds[np.bitwise_count(kinds) % 2 == 1]  # quantizers are symmetric, so the other products drop out
    products = 1.0 - 2 * (np.bitwise_count(kinds[:, None] & odd) % 2)
    short_products = products.astype(np.float32)  # whole counts sum exactly, being below 2**24
    series = term.gain * (table @ products) / len(table)
    noise = math.sqrt(case.inputs * term.own_variance)
    # The lowest bit of a kind says that the cue is wrong there, and then the neuron must flip.
    sides, groups = 1 - 2 * (kinds % 2), (neurons - case.distance, case.distance)
    shares = np.full(neurons + 2, np.nan)
    direct = wrong = 0.0
    size = max(256, _BATCH_ENTRIES // len(kinds))
    for start in range(0, trials, size):
        batch = min(size, trials - start)
        drawn = [_draw_counts(random, count, len(kinds) // 2, batch) for count in groups]
        counts = np.stack(drawn, axis=-1, dtype=np.float32).reshape(batch, -1)
        differing = np.rint((neurons - counts @ short_products) / 2).astype(int)
        differing[:, 0] = case.distance
        span = np.arange(differing[:, 1:].min(initial=neurons) - 1, differing[:, 1:].max(initial=0) + 1)
        new = np.append(span[np.isnan(shares[span])], [case.distance - 1, case.distance])
        shares[new] = krawtchouk(case.order, new, neurons - 1)
        same, opposite = shares[differing] * series / 2, shares[differing - 1] * series / 2
        margins = sides * ((same - opposite).sum(axis=1, keepdims=True) + (same + opposite) @ products.T + 0.5)
        if noise:
            chances = ndtr(-margins / noise)
            direct += np.exp(np.sum(counts * np.log1p(-np.minimum(chances, 1 - 1e-16)), axis=1)).sum()
            wrong += np.vdot(counts, chances)
        else:
            errors = (counts * (margins < 0)).sum(axis=1)
            direct, wrong = direct + np.count_nonzero(errors == 0), wrong + errors.sum(dtype=float)
    return direct / trials, wrong / trials / neurons
