"""`simulate`: measure by Monte Carlo how often a memory of random patterns mends a cue."""

import threading
from dataclasses import asdict, dataclass
from typing import Any

from hebbit import checks
from hebbit.experiments.intervals import wilson
from hebbit.experiments.trials import Counts, Experiment, Goal, update_for
from hebbit.kernels.threads import spread
from hebbit.theory.case import Case

_MOST_AT_ONCE = 512  # grains in a batch, which bounds its memory


@dataclass(frozen=True, repr=False)
class Simulation:
    """What the trials gave.

    rate, low, high: the share that ended exactly at the pattern, and its 95% interval.
    direct: the share that got there in one step. It is `rate`, unless recall ran to convergence.
    bit_error: the share of wrong bits at the end.
    update: the update order of recall to convergence, or None for one step.
    """

    case: Case
    update: str | None
    seed: int
    counts: Counts

    @property
    def rule(self) -> str:
        return self.case.rule

    @property
    def trials(self) -> int:
        return self.counts.trials

    @property
    def successes(self) -> int:
        return self.counts.successes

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
    def direct(self) -> float:
        return self.counts.direct_successes / self.trials

    @property
    def bit_error(self) -> float:
        return self.counts.wrong_bits / (self.trials * self.case.neurons)

    def facts(self) -> dict[str, Any]:
        names = "update", "seed", "trials", "successes", "rate", "low", "high", "direct", "bit_error"
        return asdict(self.case) | {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        how = f"by {self.update} recall" if self.update else "in one step"
        return (
            f"<Simulation: {self.rate:.1%} ({self.low:.1%} to {self.high:.1%}) of "
            f"{checks.counted(self.trials, 'trial')} {how}, {self.rule} rule, bit error {self.bit_error:.3g}>"
        )


def simulate(
    *,
    neurons: int,
    patterns: int,
    order: int = 1,
    levels: int | None = None,
    quantizer: str | None = None,
    distance: int = 0,
    keep: float | None = None,
    open: float = 0,
    stuck: float = 0,
    flipped: float = 0,
    rule: str = "hebb",
    converge: bool = False,
    update: str | None = None,
    trials: int | None = None,
    precision: float | None = None,
    seed: int = 0,
) -> Simulation:
    """Measure what `predict` calculates, for any rule. Each trial stores fresh random patterns and recalls one.

    converge: recall until the state settles, not for one step; a success is then a fixed point.
    update: the update order for that, by default "synchronous". Naming one implies `converge`.
    trials: by default 10,000, or 1,000 where each trial must build its memory. With `precision`, the most.
    precision: go on until the 95% interval reaches no further than this to each side.
    """
    case = Case(neurons, patterns, order, levels, quantizer, distance, keep, open, stuck, flipped, rule)
    experiment, goal = Experiment(case, update_for(converge, update), seed), Goal(trials, precision)
    counts = Counts()
    for look in goal.looks(experiment):
        counts = counts.plus(count_on_threads(experiment, counts.trials, look))
        if goal.met_early(counts):
            break
    return Simulation(case, experiment.update, experiment.seed, counts)


def count_on_threads(experiment: Experiment, start: int, stop: int) -> Counts:
    """`experiment.count`, on all cores."""
    experiment.check_size()
    total, lock, grain = Counts(), threading.Lock(), experiment.grain

    def job(first: int, last: int) -> None:
        nonlocal total
        counts = experiment.count(start + first * grain, min(stop, start + last * grain))
        with lock:
            total = total.plus(counts)

    seconds = grain * experiment.trial_seconds
    grains = -(-(stop - start) // grain)
    spread(job, grains, seconds, most=_MOST_AT_ONCE, label="Simulating", worst_seconds_each=10 * seconds)
    return total
