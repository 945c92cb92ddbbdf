"""`evaluate`: how often a memory's own patterns come back from noise."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace

import numpy as np

from hebbit import checks, progress
from hebbit.drawing import Drawable
from hebbit.experiments.intervals import wilson
from hebbit.kernels.chance import corrupt_rows, key_of
from hebbit.kernels.layout import pad_rows
from hebbit.kernels.planes import find_nearest, score_matcher
from hebbit.kernels.threads import spread
from hebbit.memories.kind import Kind
from hebbit.memories.memory import Memory
from hebbit.noise import noise_counts
from hebbit.patterns import Patterns
from hebbit.rules.damage import Damage
from hebbit.weights.network import Network
from hebbit.weights.packing import sign_planes

USUAL_TRIALS = 2000
Recaller = Callable[[np.ndarray, int], np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Drawable):
    """Exact recall of noisy cues.

    rate, low, high: the share of cues that end exactly at their pattern, and its 95% interval.
    ceiling: the rate of a nearest-neighbour matcher on the same cues, which no memory beats on average.
    per_pattern: each pattern's rate, NaN if it got no cue.
    confused_with: for each pattern, the other one that its misses most often end nearest to, or -1.
    chip_rates: with faults, each chip's rate. The interval then also covers their spread.
    """

    drawn_by = "memory.draw_evaluation"

    patterns: Patterns
    flip: float
    erase: float
    pattern_trials: np.ndarray
    pattern_successes: np.ndarray
    confused_with: np.ndarray
    ceiling: float
    damage: Damage = field(default_factory=Damage)
    chip_rates: tuple[float, ...] = ()

    @property
    def trials(self) -> int:
        return int(self.pattern_trials.sum())

    @property
    def successes(self) -> int:
        return int(self.pattern_successes.sum())

    @property
    def rate(self) -> float:
        return self.successes / self.trials

    @property
    def low(self) -> float:
        return self._interval()[0]

    @property
    def high(self) -> float:
        return self._interval()[1]

    def _interval(self) -> tuple[float, float]:
        low, high = wilson(self.successes, self.trials)
        if (chips := len(self.chip_rates)) > 1:
            from scipy.special import stdtrit

            half = float(stdtrit(chips - 1, 0.975) * np.std(self.chip_rates, ddof=1) / chips**0.5)
            low, high = max(0, min(low, self.rate - half)), min(1, max(high, self.rate + half))
        return low, high

    @property
    def per_pattern(self) -> np.ndarray:
        return self.pattern_successes / np.where(self.pattern_trials, self.pattern_trials, np.nan)

    def hardest(self, count: int = 5) -> np.ndarray:
        """The patterns that were missed, the worst first."""
        worst = np.argsort(self.per_pattern, kind="stable")[:count]
        return worst[self.per_pattern[worst] < 1]

    def __repr__(self) -> str:
        return (
            f"<Evaluation: {self.rate:.1%} ({self.low:.1%} to {self.high:.1%}) of "
            f"{checks.counted(self.trials, 'cue')}, ceiling {self.ceiling:.1%}>"
        )


def evaluate(
    memory: Memory | Kind,
    *,
    flip: float = 0.1,
    erase: float = 0,
    trials: int | None = None,
    seed: int = 0,
    update: str | None = None,
    open: float = 0,
    stuck: float = 0,
    flipped: float = 0,
    noise: float = 0,
    chips: int = 20,
) -> Evaluation:
    """Measure exact recall of the memory's own patterns, from cues with these shares flipped and unknown.

    The patterns take turns. By default each gets equally many cues, at least 2,000 in all.
    With faults (as in `Memory.damage`), the cues are shared among `chips` differently damaged copies.
    A pair or linear memory is measured from its keys to its values.
    """
    damage = Damage(open, stuck, flipped, noise, seed)
    if not isinstance(memory, Memory) or memory.patterns is None:
        from hebbit.experiments.other_kinds import evaluate_other  # it builds on this module

        return evaluate_other(memory, flip, erase, trials, update, damage, chips)
    order = memory.update if update is None else update
    tally = Tally(memory.patterns, flip, erase, trials, seed)
    chips = min(checks.whole("chips", chips, 1), tally.trials) if damage else 1
    edges, rates = [chip * tally.trials // chips for chip in range(chips + 1)], []
    with progress.track("Evaluating chips" if damage else None, chips) as advance:
        for chip in range(chips):
            network = memory.damage(**asdict(replace(damage, seed=int(key_of(seed, 4, chip)) >> 1))).network
            seconds = sum(part.field_seconds + part.flip_seconds * network.neurons * flip for part in network.weights)

            def recall(cues: np.ndarray, first: int, network: Network = network) -> np.ndarray:
                return network.run(cues, order, seed=seed, first=first).states

            rates.append(tally.add(recall, seconds, edges[chip], edges[chip + 1]))
            advance(1)
    return replace(tally.result(), damage=damage, chip_rates=tuple(rates)) if damage else tally.result()


def measure(
    patterns: Patterns,
    recall: Recaller,
    seconds_each: float,
    *,
    flip: float,
    erase: float = 0,
    trials: int | None,
    seed: int,
) -> Evaluation:
    """Evaluate any `recall(cues, number of the first)` that gives rows of signs. It runs on the pool."""
    tally = Tally(patterns, flip, erase, trials, seed)
    tally.add(recall, seconds_each, 0, tally.trials)
    return tally.result()


class Tally:
    """A numbered series of cues and their outcomes, summed in whole numbers so that batches may end in any order."""

    _WHOLE = 1 << 32

    def __init__(self, patterns: Patterns, flip: float, erase: float, trials: int | None, seed: int) -> None:
        count = len(patterns)
        self.patterns, self.flip, self.erase = patterns, flip, erase
        self.trials = -(-USUAL_TRIALS // count) * count if trials is None else checks.whole("trials", trials, 1)
        self._noise = *noise_counts(patterns.neurons, flip, erase), key_of(checks.whole("seed", seed), 1)
        self._turns = np.random.default_rng(seed).permutation(count)
        # Copies of one pattern are no rivals to each other.
        packed = np.packbits(patterns.flat > 0, axis=1)
        _, self._firsts, self._copy_of = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], True, True)
        self._distinct = sign_planes(patterns.flat[self._firsts]), len(self._firsts)
        self._tried, self._recalled = np.zeros((2, count), np.int64)
        self._confusions: Counter[tuple[int, int]] = Counter()
        self._matched, self._lock = 0, threading.Lock()

    def add(self, recall: Recaller, seconds_each: float, first: int, stop: int) -> float:
        """Run cues `first` to `stop`, and return their rate."""
        before, neurons = self._recalled.sum(), self.patterns.neurons
        seconds_each += 1e-7 + 1e-9 * neurons
        spread(
            lambda start, end: self._add_batch(recall, first + start, first + end),
            stop - first,
            seconds_each,
            most=max(4, (1 << 20) // neurons),
            label="Evaluating",
            worst_seconds_each=100 * seconds_each,
        )
        return float((self._recalled.sum() - before) / (stop - first))

    def _add_batch(self, recall: Recaller, start: int, stop: int) -> None:
        sources = self._turns[np.arange(start, stop) % len(self._turns)]
        cues, homes = self.patterns.flat[sources], self._copy_of[sources]
        corrupt_rows(cues, start, *self._noise)
        scores, found = np.empty(len(cues)), np.empty((len(cues), 4), np.int64)
        score_matcher(*self._distinct, pad_rows(cues), homes, scores)
        find_nearest(*self._distinct, pad_rows(recall(cues, start)), found)
        astray = found[:, 0] != homes
        with self._lock:
            np.add.at(self._tried, sources, 1)
            np.add.at(self._recalled, sources[~astray & (found[:, 1] == 0)], 1)
            self._confusions.update(zip(sources[astray].tolist(), self._firsts[found[astray, 0]].tolist(), strict=True))
            self._matched += int((scores * self._WHOLE).astype(np.int64).sum())

    def result(self) -> Evaluation:
        rivals = np.full(len(self._tried), -1)
        for (source, rival), _ in sorted(self._confusions.items(), key=lambda entry: (entry[1], entry[0])):
            rivals[source] = rival
        ceiling = self._matched / self._WHOLE / self.trials
        return Evaluation(self.patterns, self.flip, self.erase, self._tried, self._recalled, rivals, ceiling)
