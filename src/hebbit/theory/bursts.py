"""The probability that no neuron is wrong, given each one's own chance.

Errors come in bursts: all neurons see the same overlaps of the cue with the other patterns, and any two share
some of their weights. docs/equations.md has the model.
"""

import math

import numpy as np
from scipy.special import betainc, gammainccinv, ndtr, ndtri

from hebbit.theory.bits import Group
from hebbit.theory.case import Case
from hebbit.theory.laws import Term, heads, krawtchouk

_POWER_NODES = np.arange(-4.5, 5.6, 0.25)
_SHIFT_NODES, _SHIFT_WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_WEIGHTS = np.outer(np.exp(-(_POWER_NODES**2) / 2), _SHIFT_WEIGHTS)
_WEIGHTS /= _WEIGHTS.sum()
_NEGLIGIBLE = 1e-5  # so few errors a pattern are as good as independent


def independent(case: Case, term: Term, errors: dict[Group, float]) -> float:
    if max(errors.values()) >= 1:
        return 0.0
    return math.exp(sum(group.size * math.log1p(-error) for group, error in errors.items()))


def _linearity(case: Case, term: Term) -> float:
    """The share of a weight's variance that is linear in the other patterns."""
    return min(1.0, term.slope**2 * (case.patterns - 1) / term.law.variance) if term.law.variance else 0.0


def correlated(case: Case, term: Term, errors: dict[Group, float]) -> float:
    product, linear = independent(case, term, errors), _linearity(case, term)
    others, shared = case.patterns - 1, case.order / (case.neurons - 1)
    if linear < 1e-9 or shared == 1 or max(errors.values()) >= 1 or product > 1 - _NEGLIGIBLE:
        return product
    wrong, masses = heads(case.neurons - 2)
    apart, together = (
        krawtchouk(order, wrong, case.neurons - 2).astype(float) / math.sqrt(case.inputs)
        for order in (case.order, case.order - 1)
    )
    excess = masses @ (apart**2 + together**2) ** 2 - 1 - 2 * shared**2
    variance = max(1e-12, (1 - shared) * linear**2 * excess / others)
    coupling = 2 * linear**1.5 * (masses @ (apart**2 * together)) / (variance * math.sqrt(others))
    freedom = max(3.0, others / linear**2)
    shared *= max(0.0, 1 - term.own_variance / term.law.variance)

    power = np.maximum(variance * gammainccinv(1 / variance, ndtr(-_POWER_NODES)), 1e-200)[:, None]
    shift = coupling * (power - 1) + math.sqrt(max(0, shared - coupling**2 * variance)) * _SHIFT_NODES
    scale = np.sqrt((1 - shared) * power)
    survival = np.ones_like(_WEIGHTS)
    for group, error in errors.items():
        survival *= (1 - _given_shared(error, group.sign * shift, scale, freedom)) ** group.size
    return float(np.vdot(_WEIGHTS, survival))


def _given_shared(error: float, shift: np.ndarray, scale: np.ndarray, freedom: float) -> np.ndarray:
    """A neuron's chance of error at each node of the shared noise, such that its mean is `error`."""

    def chances(margin: float) -> np.ndarray:
        sigmas = (margin + shift) / scale
        if freedom > 1e4:
            return ndtr(-sigmas)
        return betainc((freedom - 1) / 2, (freedom - 1) / 2, np.clip((1 - sigmas / math.sqrt(freedom)) / 2, 0, 1))

    def surplus(margin: float) -> float:
        # On the normal scale the curve is nearly straight, so the root takes few steps.
        return float(ndtri(np.clip(np.vdot(_WEIGHTS, chances(margin)), 1e-300, 1 - 1e-15)) - ndtri(error))

    from scipy.optimize import brentq

    if error < 1e-300 or surplus(60) >= 0 or surplus(-60) <= 0:
        return np.full_like(shift, error)
    return chances(brentq(surplus, -60, 60, xtol=1e-7))
