"""The probability that one neuron is wrong after one step, in three forms of rising accuracy."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from hebbit.quantizers import pruned_efficiency
from hebbit.theory import tails
from hebbit.theory.case import Case
from hebbit.theory.laws import Law, Term, heads, krawtchouk


class Group(NamedTuple):
    """The neurons that the cue has right, or those that it has wrong. A zero field keeps either as it is."""

    size: int
    sign: int  # +1 for those that are right
    signal: int  # inputs whose product is right, less the others


def groups_of(case: Case) -> list[Group]:
    kinds = (case.neurons - case.distance, 1, case.distance), (case.distance, -1, case.distance - 1)
    return [
        Group(size, sign, krawtchouk(case.order, wrong, case.neurons - 1)[0]) for size, sign, wrong in kinds if size
    ]


def _normal(group: Group, mean: float, variance: float) -> float:
    return float(ndtr(-mean / math.sqrt(variance)) if variance > 0 else mean < 0 or (mean == 0 and group.sign < 0))


def classical(case: Case, term: Term, group: Group) -> float:
    """Signal over noise, with Gaussian weights of which the quantizer and the faults keep a share of the power."""
    efficiency = pruned_efficiency(case.design, case.keep)
    noise = term.gain**2 + term.own_variance / (term.intact_power or 1)
    signal = group.signal * term.gain * math.sqrt(efficiency)
    return _normal(group, signal, case.inputs * (case.patterns - 1) * noise)


def moments(case: Case, term: Term, group: Group) -> float:
    """A normal field with the true mean and variance of a weight."""
    return _normal(group, group.signal * term.law.mean, case.inputs * term.law.variance)


def accurate(case: Case, term: Term, group: Group) -> float:
    """Exact at order 1. Above, exact for the part of the field that is linear in the patterns, and normal beyond."""
    error = (_first_order if case.order == 1 else _higher_order)(case, term, group)
    if error < tails.RESOLUTION:
        return min(tails.RESOLUTION, moments(case, term, group))
    return 1.0 if error > 1 - tails.RESOLUTION else error


def _tie_shift(case: Case, term: Term) -> float:
    """Halfway from a zero field to the nearest other that can occur; 0 if no field is zero."""
    unit = int(np.gcd.reduce(term.law.values))
    if not unit:
        return 0.5
    if (term.law.values // unit % 2).all():
        return 0 if case.inputs % 2 else unit
    return unit / 2


def _first_order(case: Case, term: Term, group: Group) -> float:
    parts = (term.law, (case.inputs + group.signal) // 2), (term.law.negated(), (case.inputs - group.signal) // 2)
    return tails.below([*parts], -group.sign * _tie_shift(case, term))


def _higher_order(case: Case, term: Term, group: Group) -> float:
    others, slope = case.patterns - 1, abs(term.slope)
    margin = term.law.mean * group.signal + group.sign * _tie_shift(case, term)
    rest = math.sqrt(case.inputs * max(0, term.law.variance - slope**2 * others))
    if slope < 1e-12:
        return _normal(group, margin, rest**2)
    wrong, masses = heads(case.neurons - 1)
    shares = krawtchouk(case.order, wrong, case.neurons - 1)
    crosstalk = Law(np.concatenate([shares, -shares]), np.tile(masses / 2, 2)).merged()
    return tails.below([(crosstalk, others)], -margin / slope, rest / slope)


Form = Callable[[Case, Term, Group], float]
