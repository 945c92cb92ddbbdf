"""The lower tail of a sum of independent whole numbers and a normal variable, from its characteristic function."""

import math

import numpy as np
from scipy.special import ndtr

from hebbit.theory.laws import Law

RESOLUTION = 1e-11  # smaller probabilities are lost in rounding
_SIGMAS = 14
_MOST_POINTS = 1 << 15
_TERMS, _TERMS_AT_ONCE = 4096, 128

Copies = list[tuple[Law, int]]


def below(parts: Copies, limit: float, spread: float = 0.0) -> float:
    """Pr(the sum of so many copies of each law + spread * a standard normal < limit).

    With no spread, the limit must lie between two values of the sum.
    """
    parts = [(law, copies) for law, copies in parts if copies]
    mean = sum(law.mean * copies for law, copies in parts)
    sigma = math.sqrt(sum(law.variance * copies for law, copies in parts) + spread**2)
    if not sigma:
        return float(mean < limit)
    # At high orders one copy can be enormous. Beyond this size it decides the outcome alone, so it is clipped.
    reach = 2 * abs(limit - mean) + _SIGMAS * sigma
    largest = max((float(np.abs(law.values - law.mean).max()) for law, _ in parts), default=0.0)
    half_width = reach + 2 * min(largest, reach)
    steps = np.concatenate([[0], *(np.diff(law.values) for law, _ in parts)])
    step = max(1, math.gcd(*map(int, steps)))
    if 2 * half_width < _MOST_POINTS * step:
        return _by_convolution(parts, limit, spread, mean, step, half_width, reach)
    return _by_series(parts, limit - mean, spread, half_width, reach)


def _by_convolution(
    parts: Copies, limit: float, spread: float, mean: float, step: int, half_width: float, reach: float
) -> float:
    """Exact, on a lattice that wraps around far from the mean."""
    points = 1 << math.ceil(math.log2(2 * half_width / step + 2))
    spectrum, origin, most = np.ones(points // 2 + 1, complex), 0, math.ceil(reach / step)
    for law, copies in parts:
        usual = int(law.values[law.masses.argmax()])
        places = np.clip((law.values - usual) // step, -2 * most, 2 * most).astype(int) % points
        one = np.fft.rfft(np.bincount(places, law.masses, points))
        spectrum *= (one / one[0].real) ** copies
        origin += usual * copies
    first = round((mean - origin) / step) - points // 2
    masses = np.roll(np.fft.irfft(spectrum), -first)
    room = limit - origin - float(step) * (first + np.arange(points))
    return float(masses @ (ndtr(room / spread) if spread else room > 0))


def _by_series(parts: Copies, offset: float, spread: float, half_width: float, reach: float) -> float:
    """The Fourier series of the step at `offset` from the mean, for lattices too fine to matter."""
    pitch = math.pi / half_width
    spread = max(spread, 8 / (pitch * _TERMS))  # so much blur ends the series in time
    centred = [(np.clip((law.values - law.mean).astype(float), -reach, reach), law.masses, n) for law, n in parts]
    total = 0.5
    for start in range(0, _TERMS, _TERMS_AT_ONCE):
        index = start + 0.5 + np.arange(_TERMS_AT_ONCE)
        frequency = pitch * index
        exponent = -((spread * frequency) ** 2) / 2 - 1j * frequency * offset
        for values, masses, copies in centred:
            # As 1 + a small part, since a power in the millions magnifies any rounding.
            angles = np.outer(frequency, values)
            real, imaginary = -2 * np.sin(angles / 2) ** 2 @ masses, np.sin(angles) @ masses
            size = np.log1p(np.maximum(real * (2 + real) + imaginary**2, -1 + 1e-16)) / 2
            exponent += float(copies) * (size + 1j * np.arctan2(imaginary, 1 + real))
        total -= np.sum(np.exp(exponent).imag / index) / math.pi
        if exponent.real.max() < -34:
            break
    return float(total)
