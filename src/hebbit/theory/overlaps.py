"""Direct convergence of a large memory with few patterns, averaged over sampled overlaps.

Given the overlaps of the cue with the other patterns, the neurons are nearly independent. The linear part of a
field is then a sum of known amounts with random signs, and its tail follows from the saddlepoint approximation.
"""

import math

import numpy as np
from scipy.special import ndtr

from hebbit.theory.bits import groups_of
from hebbit.theory.case import Case
from hebbit.theory.laws import Term, krawtchouk

_NEWTON_STEPS = 12
_BATCH = 128


def sample(case: Case, term: Term, trials: int, random: np.random.Generator) -> float:
    others, neurons = case.patterns - 1, case.neurons
    differing = random.binomial(neurons, 0.5, (trials, others))
    least = int(differing.min()) - 1
    shares = term.slope * krawtchouk(case.order, np.arange(least, differing.max() + 1), neurons - 1).astype(float)
    same, opposite = shares[differing - least], shares[differing - least - 1]
    # A neuron is a little likelier to agree with a pattern that the cue overlaps more.
    lean = 1 - 2 * differing / neurons
    drift = (same - opposite + (same + opposite) * lean).sum(axis=1) / 2
    amounts = (same + opposite) / 2 * np.sqrt(1 - lean**2)
    rest = case.inputs * max(term.law.variance - term.slope**2 * others, 1e-6 * term.law.variance)
    shared = max(0.0, rest - case.inputs * term.own_variance) * case.order / (neurons - 1)
    drift += math.sqrt(shared) * random.standard_normal(trials)
    survival = np.ones(trials)
    for group in groups_of(case):
        margins = group.signal * term.law.mean + group.sign * drift
        for start in range(0, trials, _BATCH):
            rows = slice(start, start + _BATCH)
            errors = _tail(amounts[rows], rest - shared, margins[rows])
            survival[rows] *= (1 - errors) ** (group.size * _distinct_share(case))
    return float(survival.mean())


def _distinct_share(case: Case) -> float:
    """Neurons with the same bits in all patterns fare alike, so they count once."""
    if case.fault_rate or case.patterns > 60:
        return 1.0
    has_ties = case.patterns % 2 == 0 and case.table(np.zeros(1, int)).any()
    crowding = case.neurons / 2.0 ** (case.patterns - 1 + has_ties)
    return -math.expm1(-crowding) / crowding


def _tail(amounts: np.ndarray, variance: float, margins: np.ndarray) -> np.ndarray:
    """For each row, Pr(its amounts with fair signs + a normal variable > its margin), after Barndorff-Nielsen."""
    tilt = np.zeros(len(margins))
    for _ in range(_NEWTON_STEPS):  # the slope is concave, so the steps never overshoot
        means = amounts * np.tanh(amounts * tilt[:, None])
        curvature = (amounts**2 - means**2).sum(axis=1) + variance
        tilt += (margins - means.sum(axis=1) - variance * tilt) / curvature
    sizes = np.abs(amounts * tilt[:, None])
    cumulant = (sizes + np.log1p(np.expm1(-2 * sizes) / 2)).sum(axis=1) + variance * tilt**2 / 2
    root = np.sqrt(2 * np.maximum(tilt * margins - cumulant, 1e-12))
    correction = np.log(np.maximum(np.abs(tilt) * np.sqrt(curvature), 1e-12) / root) / root
    return ndtr(-np.sign(margins) * (root + np.where(root > 1e-2, correction, 0)))
