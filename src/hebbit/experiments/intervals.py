"""Confidence intervals for a measured rate."""

import math

_Z_95 = 1.959963984540054


def wilson(successes: float, trials: int) -> tuple[float, float]:
    """Wilson's 95% score interval, which stays honest near 0 and 1."""
    centre = (successes + _Z_95**2 / 2) / (trials + _Z_95**2)
    half = _Z_95 * math.sqrt(successes * (trials - successes) / trials + _Z_95**2 / 4) / (trials + _Z_95**2)
    return (centre - half if successes else 0.0), (centre + half if successes < trials else 1.0)
