"""The search for a low state of an Ising problem: temperatures, budgets, restarts and threads."""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from hebbit import checks, progress
from hebbit.kernels import spins, threads
from hebbit.kernels.layout import LANES, aligned
from hebbit.optimize.budget import Budget
from hebbit.optimize.wiring import row_sums, wire

_HEATS = np.r_[np.linspace(0.75, 0.17, 58), np.linspace(0.16, 0.04, 6)]  # as shares of a neuron's scale
_SELECTION = 0.5  # of the Boltzmann pressure; all of it would thin the ancestry of so few replicas too soon
_STAGES = 64  # resamplings in one cooling
_WORK_OF_A_CALL = 2e7  # couplings visited; about 10 ms
_DEFAULT_WORK = 3e8
_SWEEPS_BETWEEN_MEASURES = 256  # rounding errors add up in between
_QUENCH_SWEEPS = 3
_MOST_DESCENT_SWEEPS = 100
_MOST_POINTS = 4096


class Course(NamedTuple):
    """How a search went, at up to a few thousand points."""

    seconds: np.ndarray
    sweeps: np.ndarray
    temperature: np.ndarray
    mean: np.ndarray  # the replicas' mean energy
    best: np.ndarray  # the lowest energy so far


class Search(NamedTuple):
    states: np.ndarray  # int8 rows of -1 and +1, the lowest energy first
    course: Course  # of the population that found the first
    sweeps: int


class _Population:
    """32 replicas, and what they have done."""

    def __init__(self, wiring: spins.Wiring, seed: np.random.SeedSequence, budget: Budget) -> None:
        count = len(wiring.order)
        self.wiring, self.budget, self.random = wiring, budget, np.random.default_rng(seed)
        self.replicas = spins.Replicas(
            np.zeros(count, np.uint32),
            np.zeros(LANES),
            aligned((LANES, 0 if len(wiring.neighbours) else len(wiring.weights) // count), wiring.weights.dtype),
            np.zeros(count, np.uint32),
            np.full(LANES, np.inf),
        )
        self.scratch, self.copies, self.field_sizes = (
            np.zeros(LANES, wiring.weights.dtype),
            np.zeros(LANES),
            np.zeros(count),
        )
        self.sweeps = self.measured_at = 0
        self.pace = 0.0  # seconds a sweep
        self.points: list[tuple[float, ...]] = []

    def scatter(self) -> None:
        self.replicas.states[:] = self.random.integers(2**32, size=len(self.field_sizes), dtype=np.uint32)
        self.measure()

    def measure(self) -> None:
        spins.measure(self.wiring, self.replicas, self.scratch, self.field_sizes)
        self.measured_at = self.sweeps

    def sweep(self, hot: float, cold: float, count: int) -> bool:
        began = time.perf_counter()
        moved = spins.sweep(self.wiring, self.replicas, self.scratch, hot, cold, count, self._stream())
        self.pace = (time.perf_counter() - began) / count
        return moved

    def resample(self, cooling: float) -> None:
        spins.resample(self.replicas, cooling, self.copies, self._stream())

    def _stream(self) -> np.uint64:
        return np.uint64(self.random.bit_generator.random_raw())

    def note(self, temperature: float) -> None:
        if len(self.points) == _MOST_POINTS:
            del self.points[1::2]
        mean, best = self.replicas.energies.sum() / LANES, self.replicas.best_energies.min()
        self.points.append((self.budget.used(), self.sweeps, temperature, mean, best))

    def cool(self, schedule: list[float], sweeps: int, end: float, compete: bool, tick: Callable[[], None]) -> None:
        """Go through the schedule in `sweeps` sweeps, or by the time `end` if that comes first."""
        longest_call = min(_SWEEPS_BETWEEN_MEASURES, max(1, _WORK_OF_A_CALL // _work(self.wiring)))
        began, done, stage, hot = time.perf_counter(), 0, 0, schedule[0]
        resampled_at = hot
        while done < sweeps and (now := time.perf_counter()) < end:
            possible = min(sweeps, (end - began) / self.pace)
            count = int(min(max(1, possible / _STAGES), longest_call, sweeps - done))
            done += count
            reached = min(1.0, max(done / sweeps, (now + count * self.pace - began) / (end - began)))
            cold = schedule[round(reached * (len(schedule) - 1))]
            self.sweep(hot, cold, count)
            self.sweeps += count
            if self.sweeps - self.measured_at >= _SWEEPS_BETWEEN_MEASURES:
                self.measure()
            if int(reached * _STAGES) > stage:
                stage = int(reached * _STAGES)
                self.note(cold)
                if compete and cold < resampled_at:
                    self.resample(_SELECTION * (1 / cold - 1 / resampled_at))
                    resampled_at = cold
            hot = cold
            tick()

    def descend(self, end: float) -> None:
        """Bring the best state back in place of the worst, and let all fall into local minima."""
        replicas = self.replicas
        best, worst = int(replicas.best_energies.argmin()), int(replicas.energies.argmax())
        if replicas.best_energies[best] < replicas.energies.min():
            replicas.states[:] ^= ((replicas.best_states >> best ^ replicas.states >> worst) & 1) << worst
            self.measure()
        for _ in range(_MOST_DESCENT_SWEEPS):
            if not self.sweep(0.0, 0.0, 1) or time.perf_counter() + self.pace > end:
                break
        self.note(0.0)

    def state(self, lane: int) -> np.ndarray:
        return (self.replicas.states >> lane & 1).astype(np.int8) * 2 - 1


def anneal(
    couplings: csr_array,
    biases: np.ndarray,
    budget: Budget,
    *,
    sweeps: int | None,
    replicas: int | None,
    seed: int | None,
    reads: int = 1,
) -> Search:
    """Minimise biases·s + s·couplings·s / 2. For several `reads` the replicas stay independent of each other."""
    seeds = np.random.SeedSequence(None if seed is None else checks.whole("seed", seed))
    if replicas is None:
        replicas = max(reads, LANES * (threads.thread_count() if budget.limited else 2))
    groups = -(-checks.whole("replicas", replicas, 1, 2**24) // LANES)
    size = (16 * groups + reads + 100) * len(biases) + 40 * couplings.nnz + 20_000 * groups
    checks.fits_in_memory(size, f"{replicas:,} replicas of {len(biases):,} neurons", "Ask for fewer.")
    preparation = budget.used()
    with budget.sparing_compilation():
        wiring, unit = wire(couplings, biases)
        pilot = _Population(wiring, seeds.spawn(1)[0], budget)
        schedule = _schedule(pilot, np.sqrt(row_sums(couplings, np.square(couplings.data / unit))))
    if sweeps is not None:
        sweeps = checks.whole("sweeps", sweeps, 1)
    else:
        sweeps = 2**62 if budget.limited else int(np.clip(_DEFAULT_WORK / _work(wiring), 200, 20_000))
    # Past some length, a second cooling finds more than a slower one.
    coolings = -(-sweeps // max(2000, 200 * len(biases))) if reads == 1 else 1
    populations = [pilot, *(_Population(wiring, one, budget) for one in seeds.spawn(groups - 1))]
    workers, halt = threads.thread_count(), threads.halt_flag()
    waves, began, pace = -(-groups // workers), time.perf_counter(), pilot.pace
    span = (budget.end - began - 0.3 * preparation) / waves  # scoring the answer takes a share like that

    with progress.track("Annealing", 1.0) as advance:
        shown = 0.0

        def tick() -> None:
            nonlocal shown
            if halt[0]:
                raise KeyboardInterrupt
            share = max((time.perf_counter() - began) / max(span * waves, 1e-9), populations[0].sweeps / sweeps / waves)
            if share > shown + 0.01:
                shown, gain = share, share - shown
                advance(gain)

        def run(index: int, _: int) -> None:
            population, end = populations[index], began + span * (index // workers + 1)
            population.pace = pace
            for cooling in range(coolings):
                # With no time to cool, the pilot's quenched states are the answer.
                if population is not pilot or time.perf_counter() < end - 8 * pace:
                    population.scatter()
                length = (sweeps - population.sweeps) // (coolings - cooling)
                population.cool(schedule, length, end - 4 * pace, reads == 1, tick)
                if time.perf_counter() > end - 8 * pace:
                    break
            population.descend(end + 0.02 * span)

        threads.spread(run, groups, 1.0, halt=halt)

    energies = np.concatenate([population.replicas.energies for population in populations])
    chosen = [divmod(int(index), LANES) for index in np.argsort(energies, kind="stable")[:reads]]
    winner = populations[chosen[0][0]]
    seconds, counts, *energy_like = np.array(winner.points).T
    course = Course(seconds, counts.astype(np.int64), *(values * unit for values in energy_like))
    return Search(np.array([populations[group].state(lane) for group, lane in chosen]), course, winner.sweeps)


def _work(wiring: spins.Wiring) -> float:
    """The cost of a sweep, in sparse couplings."""
    return 8 * len(wiring.order) + (len(wiring.neighbours) or len(wiring.weights) / 8)


def _schedule(pilot: _Population, norms: np.ndarray) -> list[float]:
    """Falling temperatures. Each neuron asks for a range around its own scale, and the schedule pools these.

    A neuron's scale is the norm of its couplings, unless its field in quenched states is smaller: large
    penalties cancel where they are met.
    """
    pilot.scatter()
    for _ in range(_QUENCH_SWEEPS):
        pilot.sweep(0.0, 0.0, 1)
    pilot.measure()
    pilot.resample(0.0)  # so that it is compiled before the clock matters
    scales = np.minimum(norms, pilot.field_sizes / 1.3)
    scales = np.sort(scales[scales > 1e-12 * norms])
    if len(scales) == 0:
        return [1e-9]
    # A few strong neurons can hold most of the energy, so they get more say.
    say = np.cumsum(np.sqrt(scales))
    chosen = scales[np.searchsorted(say, say[-1] * (np.arange(32) + 0.5) / 32)]
    return np.sort(np.outer(chosen, _HEATS), axis=None)[::-1].tolist()
