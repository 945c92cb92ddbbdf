"""The default rule: symmetric weights learned directly on their integer levels.

Annealed moves of one weight by one level lower the probability flow out of the patterns,
the sum over neurons and patterns of exp(-gain * margin), with a penalty on noise. See docs/rules.md.
"""

import itertools
import math

import numpy as np

from hebbit import checks, progress
from hebbit.kernels.anneal import GROUP, Sweep, anneal_tiles, balance_biases, fill_flows
from hebbit.kernels.layout import aligned
from hebbit.kernels.threads import halt_flag, spread
from hebbit.rules.recipe import Cost, Learned, Recipe, bias_bits
from hebbit.weights.network import Network
from hebbit.weights.packing import Grid
from hebbit.weights.pairs import Pairs
from hebbit.weights.sets import count_sets

USEFUL_LEVELS = 16
_SWEEPS = 40
_COLD_SHARE = 0.15  # of the sweeps, at the end
_HEAT = 0.15
_NOISE_PENALTY = 0.07
_AMPLE_MARGIN = 6.0  # in norms of a neuron's weights: 10% flips then err once in 10**15
_BANDS = 8  # fixed, so that the order of moves does not depend on the threads


def learn(signs: np.ndarray, recipe: Recipe) -> Learned:
    neurons = signs.shape[1]
    checks.fits_in_memory(
        6 * neurons**2 + 24 * signs.size,
        f"The robust rule on {neurons:,} neurons",
        "Use smaller patterns (size= resizes pictures), or rule='hebb'.",
    )
    levels = min(recipe.levels or USEFUL_LEVELS, USEFUL_LEVELS)
    # A neuron that never varies needs no connections, only a bias of its own sign.
    varying = np.flatnonzero(signs.min(axis=0) != signs.max(axis=0))
    matrix, bias = np.zeros((neurons, neurons), np.int8), signs[0].astype(np.int64)
    bias[varying] = 0
    if len(varying) > 1:
        annealer = Annealer(signs[:, varying], levels, np.random.default_rng(recipe.seed))
        annealer.run()
        matrix[np.ix_(varying, varying)], bias[varying] = annealer.weights, annealer.biases()
    constant = neurons - len(varying)
    cost = Cost(count_sets(len(varying), 1), levels, bias_bits(bias[varying]) + constant, neurons if constant else 0)
    return Learned(Network((Pairs.from_matrix(matrix, symmetric=True),), bias), cost)


class Annealer:
    """Weights from -top to top, a step apart, for patterns in which every neuron varies."""

    def __init__(self, signs: np.ndarray, levels: int, random: np.random.Generator) -> None:
        self.signs, self.by_neuron, self.random = signs, np.ascontiguousarray(signs.T), random
        self.neurons = neurons = signs.shape[1]
        self.step = 2 - levels % 2
        self.top = (levels - 1) * self.step // 2
        self.gain = 2.4 * levels**0.6 / (self.top * math.sqrt(neurons))
        self.weights = np.zeros((neurons, neurons), np.int8)
        if self.step == 2:
            upper = np.triu(random.integers(0, 2, (neurons, neurons), np.int8) * np.int8(2) - np.int8(1), 1)
            self.weights = upper + upper.T

    def fields(self) -> np.ndarray:
        """(neurons, patterns), without bias."""
        pairs = Pairs.from_matrix(self.weights, Grid(-self.top, self.top, self.step - 1), symmetric=True)
        return np.ascontiguousarray(Network((pairs,), np.zeros(self.neurons, np.int64)).fields(self.signs).T)

    def _bias_ranges(self, fields: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and highest bias at which every pattern is stable at each neuron."""
        on, far = self.by_neuron > 0, np.iinfo(fields.dtype).max
        return -np.where(on, fields, far).min(axis=1), -np.where(on, -far, fields).max(axis=1)

    def run(self) -> None:
        with progress.track("Learning", _SWEEPS) as advance:
            for sweep in range(_SWEEPS):
                fields = self.fields()
                powers = np.einsum("ij,ij->i", self.weights, self.weights, dtype=np.int32)
                low, high = self._bias_ranges(fields)
                if (high - low > 2 * _AMPLE_MARGIN * np.sqrt(powers)).all():
                    break
                warmth = max(0.0, 1 - sweep / ((1 - _COLD_SHARE) * _SWEEPS))
                self._sweep(fields, powers, _HEAT * (self.gain * self.step) ** 2 * warmth)
                advance(1)

    def _sweep(self, fields: np.ndarray, powers: np.ndarray, temperature: float) -> None:
        # Pairs within a group get no move, so the groups are many and drawn afresh for each sweep.
        groups = max(-(-self.neurons // GROUP), min(self.neurons, _BANDS))
        places = np.full(GROUP * groups, -1)
        places[: self.neurons] = self.random.permutation(self.neurons)
        members = np.ascontiguousarray(places.reshape(GROUP, groups).T)
        patterns = len(self.signs)
        flows, logs = aligned((groups, patterns, GROUP), np.float32, zeroed=False), np.empty(members.shape)
        spread(
            lambda start, stop: fill_flows(
                members[start:stop], self.by_neuron, fields, self.gain, flows[start:stop], logs[start:stop]
            ),
            groups,
            1e-8 * GROUP * patterns,
        )
        penalty = _NOISE_PENALTY * self.gain**2
        logs += penalty * powers[members]
        scales = np.where(members < 0, 0, np.exp(np.maximum(logs - logs.max(), -40))).astype(np.float32)
        raising = np.exp(penalty * self.step * (2 * np.arange(-self.top, self.top + 1) + self.step))
        raising[-1] = np.inf
        allowances = 1 - 1e-6 + temperature * np.minimum(self.random.standard_exponential(4096), 6)
        sweep = Sweep(
            members,
            flows,
            scales,
            self.weights,
            np.zeros((0, 0), bool),
            True,
            self.step,
            self.top,
            self.gain * self.step,
            raising.astype(np.float32),
            allowances.astype(np.float32),
            self.random.integers(2**63, dtype=np.uint64),
        )
        halt = halt_flag()
        bands = _BANDS if groups >= 2 * _BANDS else 1
        edges = np.arange(bands + 1) * groups // bands
        seconds = (groups / bands) ** 2 * GROUP * (1e-7 + 1.5e-9 * patterns)
        # In round r, band b meets band b ^ r, so the jobs of one round share no neuron.
        for turn in range(bands):
            meetings = [(band, band ^ turn) for band in range(bands) if band <= band ^ turn]

            def meet(start: int, stop: int, meetings: list[tuple[int, int]] = meetings) -> None:
                for left, right in itertools.islice(meetings, start, stop):
                    anneal_tiles(sweep, edges[left : left + 2], edges[right : right + 2], halt)

            spread(meet, len(meetings), seconds, halt=halt, worst_seconds_each=seconds)

    def biases(self) -> np.ndarray:
        """The best for clean and noisy cues, kept well inside the range in which all patterns are stable."""
        fields, best = self.fields(), np.empty(self.neurons)
        balance_biases(self.by_neuron, fields, self.gain, best)
        low, high = self._bias_ranges(fields)
        slack = (high - low) / 4
        best = np.where(low <= high, np.clip(best, low + slack, high - slack), best)
        limit = np.abs(self.weights).sum(axis=1) + 1
        return np.rint(np.clip(best, -limit, limit)).astype(np.int64)
