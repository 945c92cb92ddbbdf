"""`evaluate`: how often a memory's own patterns come back from noise."""

import threading
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hebbit import checks
from hebbit.drawing import Drawable
from hebbit.experiments.intervals import wilson
from hebbit.kernels.chance import corrupt_rows, key_of
from hebbit.kernels.layout import pad_rows
from hebbit.kernels.planes import find_nearest, score_matcher
from hebbit.kernels.threads import spread
from hebbit.memories.memory import Memory
from hebbit.noise import noise_counts
from hebbit.patterns import Patterns
from hebbit.weights.packing import sign_planes

USUAL_TRIALS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Drawable):
    """Exact recall of noisy cues.

    rate, low, high: the share of cues that end exactly at their pattern, and its 95% interval.
    ceiling: the rate of a nearest-neighbour matcher on the same cues, which no memory beats on average.
    per_pattern: each pattern's rate, NaN if it got no cue.
    confused_with: for each pattern, the other one that its misses most often end nearest to, or -1.
    """

    drawn_by = "memory.draw_evaluation"

    patterns: Patterns
    flip: float
    erase: float
    pattern_trials: np.ndarray
    pattern_successes: np.ndarray
    confused_with: np.ndarray
    ceiling: float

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
        return wilson(self.successes, self.trials)[0]

    @property
    def high(self) -> float:
        return wilson(self.successes, self.trials)[1]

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
    memory: Memory,
    *,
    flip: float = 0.1,
    erase: float = 0,
    trials: int | None = None,
    seed: int = 0,
    update: str | None = None,
) -> Evaluation:
    """Measure exact recall of the memory's own patterns, from cues with these shares flipped and unknown.

    The patterns take turns. By default each gets equally many cues, at least 2,000 in all.
    """
    if not isinstance(memory, Memory) or memory.patterns is None:
        raise ValueError(f"evaluate needs a memory that was stored from patterns, but got {memory!r:.80}.")
    network, order = memory.network, memory.update if update is None else update
    seconds = sum(part.field_seconds + part.flip_seconds * network.neurons * flip for part in network.weights)

    def recall(cues: np.ndarray, first: int) -> np.ndarray:
        return network.run(cues, order, seed=seed, first=first).states

    return measure(memory.patterns, recall, seconds, flip=flip, erase=erase, trials=trials, seed=seed)


def measure(
    patterns: Patterns,
    recall: Callable[[np.ndarray, int], np.ndarray],
    seconds_each: float,
    *,
    flip: float,
    erase: float = 0,
    trials: int | None,
    seed: int,
) -> Evaluation:
    """Evaluate any `recall(cues, number of the first)` that gives rows of signs. It runs on the pool."""
    count, neurons = patterns.flat.shape
    flips, erasures = noise_counts(neurons, flip, erase)
    trials = -(-USUAL_TRIALS // count) * count if trials is None else checks.whole("trials", trials, 1)
    key, turns = key_of(checks.whole("seed", seed), 1), np.random.default_rng(seed).permutation(count)
    # Copies of one pattern are no rivals to each other.
    packed = np.packbits(patterns.flat > 0, axis=1)
    _, firsts, copy_of = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_index=True, return_inverse=True)
    distinct = sign_planes(patterns.flat[firsts])
    counts = Counts(count)

    def job(start: int, stop: int) -> None:
        sources = turns[np.arange(start, stop) % count]
        cues = patterns.flat[sources]
        corrupt_rows(cues, start, flips, erasures, key)
        scores, found = np.empty(len(cues)), np.empty((len(cues), 4), np.int64)
        score_matcher(distinct, len(firsts), pad_rows(cues), copy_of[sources], scores)
        find_nearest(distinct, len(firsts), pad_rows(recall(cues, start)), found)
        at_home = found[:, 0] == copy_of[sources]
        counts.add(sources, at_home & (found[:, 1] == 0), np.where(at_home, -1, firsts[found[:, 0]]), scores)

    seconds_each += 1e-7 + 1e-9 * neurons
    most = max(4, (1 << 20) // neurons)
    spread(job, trials, seconds_each, most=most, label="Evaluating", worst_seconds_each=100 * seconds_each)
    return Evaluation(patterns, flip, erase, counts.trials, counts.successes, counts.rivals(), counts.matched / trials)


class Counts:
    """Sums over batches, in whole numbers so that the order of the batches does not matter."""

    _WHOLE = 1 << 32

    def __init__(self, patterns: int) -> None:
        self.trials, self.successes = np.zeros((2, patterns), np.int64)
        self._confusions: Counter[tuple[int, int]] = Counter()
        self._matched, self._lock = 0, threading.Lock()

    def add(self, sources: np.ndarray, exact: np.ndarray, rivals: np.ndarray, scores: np.ndarray) -> None:
        astray = rivals >= 0
        with self._lock:
            np.add.at(self.trials, sources, 1)
            np.add.at(self.successes, sources[exact], 1)
            self._confusions.update(zip(sources[astray].tolist(), rivals[astray].tolist(), strict=True))
            self._matched += int((scores * self._WHOLE).astype(np.int64).sum())

    @property
    def matched(self) -> float:
        return self._matched / self._WHOLE

    def rivals(self) -> np.ndarray:
        rivals = np.full(len(self.trials), -1)
        for (source, rival), _ in sorted(self._confusions.items(), key=lambda entry: (entry[1], entry[0])):
            rivals[source] = rival
        return rivals
