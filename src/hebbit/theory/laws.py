"""The probability laws behind the equations: of one weight, and of one pattern's share of a field."""

import math
from typing import NamedTuple

import numpy as np

from hebbit.theory.case import Case

_SIGMAS = 9  # a binomial law holds less than 1e-17 beyond


class Law(NamedTuple):
    """Whole numbers, which may repeat, and their probabilities."""

    values: np.ndarray
    masses: np.ndarray

    @property
    def mean(self) -> float:
        return float(self.masses @ self.values)

    @property
    def variance(self) -> float:
        return float(self.masses @ (self.values - self.mean) ** 2)

    def negated(self) -> "Law":
        return Law(-self.values, self.masses)

    def merged(self) -> "Law":
        """Each possible value once."""
        possible = self.masses > 0
        values, places = np.unique(self.values[possible], return_inverse=True)
        return Law(values, np.bincount(places, self.masses[possible]))


def heads(coins: int) -> Law:
    """The number of heads among fair coins."""
    least = max(0, math.floor((coins - _SIGMAS * math.sqrt(coins)) / 2))
    counts = np.arange(least, coins - least + 1)
    masses = np.cumprod(np.append(1, (coins - counts[:-1]) / counts[1:]))
    return Law(counts, masses / masses.sum())


def krawtchouk(order: int, wrong: int | np.ndarray, bits: int) -> np.ndarray:
    """The sum, over all sets of `order` among `bits` signs of which `wrong` are -1, of their product.

    In Python's integers, as the recurrence cancels and the results can pass 64 bits.
    """
    balance = bits - 2 * np.atleast_1d(wrong).astype(object)
    before, value = 0 * balance, 0 * balance + 1
    for size in range(order):
        before, value = value, (balance * value - (bits - size + 1) * before) // (size + 1)
    return value


class Term(NamedTuple):
    """One weight, signed so that the recalled pattern adds +1 to its Hebb sum."""

    law: Law
    slope: float  # of its regression on the sum of the other patterns
    gain: float  # what faults leave of it, on average
    own_variance: float  # the part that faults add, which no other neuron shares
    intact_power: float  # its mean square before faults

    @classmethod
    def of(cls, case: Case) -> "Term":
        others = case.patterns - 1
        counts, masses = heads(others)
        noise = 2 * counts - others
        table = case.table(1 + noise)
        working = max(0.0, 1 - case.fault_rate)
        values, halves = table.ravel(), masses.repeat(2) / 2
        law = Law(
            np.concatenate([values, -values, [0, case.top, -case.top]]),
            np.concatenate([working * halves, case.flipped * halves, [case.open, case.stuck / 2, case.stuck / 2]]),
        )
        gain, power = working - case.flipped, float(halves @ values.astype(float) ** 2)
        slope = gain * (masses * noise) @ table.mean(axis=1) / max(others, 1)
        own_variance = (working + case.flipped - gain**2) * power + case.stuck * case.top**2
        return cls(law.merged(), float(slope), gain, own_variance, power)
