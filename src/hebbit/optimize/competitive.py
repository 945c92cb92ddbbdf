"""The competitive network, and its restarts.

Each position on a ring has a layer of neurons, one for each item, whose outputs are a softmax of their fields.
The energy sums costs[a, b] over the items of neighbouring positions. As it cools, one neuron wins each layer.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hebbit import checks, progress
from hebbit.kernels import competition, threads
from hebbit.kernels.layout import LANES, aligned, padded
from hebbit.optimize.budget import Budget

_WORK_OF_A_CALL = 3e8  # multiplications; about 10 ms
_WAVE = 16  # restarts that know the same earlier best, whatever the number of threads


class Settings(NamedTuple):
    """Of one cooling."""

    outputs: np.ndarray  # (positions, items) at the start
    temperatures: np.ndarray
    strengths: np.ndarray  # of the penalties, at each temperature
    penalties: np.ndarray  # for each item
    staying: np.ndarray  # the costs' diagonal
    prices: np.ndarray
    rate: float  # at which the prices learn
    noise: float


class Outcome(NamedTuple):
    score: float
    choice: np.ndarray  # the item at each position
    prices: np.ndarray | None = None


def _padded(array: np.ndarray, filling: float = 0.0) -> np.ndarray:
    result = aligned((*array.shape[:-1], padded(array.shape[-1])), np.float32, zeroed=False)
    result[..., : array.shape[-1]] = array
    result[..., array.shape[-1] :] = filling
    return result


class CompetitiveNetwork:
    def __init__(self, costs: np.ndarray) -> None:
        self.items = len(costs)
        self.costs = np.array([costs] if np.allclose(costs, costs.T, 1e-7, 1e-7) else [costs, costs.T], np.float32)
        self.noise = np.random.default_rng(0).standard_normal(2**competition.NOISE_BITS + LANES, np.float32)

    def cool(
        self, settings: Settings, random: np.random.Generator, end: float, hurry: bool
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The last outputs and prices. To be done by the time `end`, it may `hurry`; otherwise it gives up."""
        costs, outputs = _padded(self.costs), _padded(settings.outputs)
        costs[:, np.arange(self.items), np.arange(self.items)] = settings.staying
        ring = competition.Ring(
            costs,
            _padded(settings.penalties),
            _padded(settings.prices, 1e30),
            outputs,
            aligned((len(costs), *outputs.shape), np.float32),
            outputs.sum(axis=0),
            np.empty_like(outputs[0]),
            self.noise * np.float32(settings.noise),
            np.arange(len(outputs)),
            np.arange(self.items),
        )
        count, stride = len(settings.temperatures), math.ceil(_WORK_OF_A_CALL / (costs.size * len(outputs)))
        began, halt = time.perf_counter(), threads.halt_flag()
        start = stop = 0
        while start < count:
            stream = np.uint64(random.bit_generator.random_raw())
            competition.relax(
                ring, settings.temperatures[start:stop], settings.strengths[start:stop], settings.rate, stream
            )
            if halt[0]:
                raise KeyboardInterrupt
            share = (time.perf_counter() - began) / max(end - began, 1e-9)
            if share >= 1 and not hurry:
                return None
            start = max(stop, min(count - 1, int(share * count))) if hurry else stop
            stop = start + stride
        return outputs[:, : self.items], ring.prices[: self.items]


def compile_kernel() -> None:
    one = np.ones(1)
    settings = Settings(np.ones((1, 1)), one, one, one, one, one, 0.0, 0.0)
    CompetitiveNetwork(np.ones((1, 1))).cool(settings, np.random.default_rng(0), math.inf, False)


def winners(outputs: np.ndarray) -> np.ndarray:
    """A different item for each position: the strongest neuron wins, and silences its position and its item."""
    choice = outputs.argmax(axis=1)
    if np.bincount(choice).max() == 1:
        return choice
    outputs, choice = outputs.copy(), np.full(len(outputs), -1)
    while len(waiting := np.flatnonzero(choice < 0)):
        wanted = outputs[waiting].argmax(axis=1)
        granted = outputs[waiting][:, wanted].argmax(axis=0) == np.arange(len(waiting))
        choice[waiting[granted]] = wanted[granted]
        outputs[:, wanted[granted]] = -1
    return choice


def best_of_restarts(
    attempt: Callable[[np.random.Generator, Outcome | None, bool], Outcome | None],
    restarts: int,
    budget: Budget,
    seed: int | None,
) -> tuple[Outcome, np.ndarray]:
    """The lowest outcome of `attempt(random, the best of earlier waves, whether it must finish)`, and all scores."""
    entropy = np.random.SeedSequence(None if seed is None else checks.whole("seed", seed)).entropy
    outcomes: dict[int, Outcome | None] = {}
    scores: list[float] = []
    best, first, workers = None, 0, threads.thread_count()

    def run(offset: int, _: int) -> None:
        index = first + offset
        if index < workers or time.perf_counter() < budget.end:
            random = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(index,)))
            outcomes[index] = attempt(random, best, index < workers)

    with progress.track("Restarting", 1.0) as advance:
        while best is None or (first < restarts and time.perf_counter() < budget.end):
            count, before = min(_WAVE, restarts - first), budget.used()
            threads.spread(run, count, 1.0, worst_seconds_each=1.0)
            for outcome in filter(None, (outcomes.pop(index) for index in sorted(outcomes))):
                scores.append(outcome.score)
                if best is None or outcome.score < best.score - 1e-12 * abs(best.score):
                    best = outcome
            first += count
            advance(max(count / restarts, (budget.used() - before) / budget.seconds))
    return best, np.array(scores)
