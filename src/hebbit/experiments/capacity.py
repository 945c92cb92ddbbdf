"""`capacity`: the largest number of patterns up to which a memory meets a target."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hebbit import checks
from hebbit.experiments.prediction import METHODS, predict_case
from hebbit.theory.case import MAX_PATTERNS, Case
from hebbit.theory.laws import Term

_GROWTH = 1.2
_SURE_SIGMAS = 4.5


def capacity(
    *,
    neurons: int,
    target: float = 0.9,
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
    method: str = "auto",
    trials: int | None = None,
    seed: int = 0,
) -> int:
    """The most patterns for which this load and every smaller one succeed with probability `target` or more.

    It is 0 if one pattern already fails. The options are those of `predict` and `simulate`.
    method: one of `predict`, or "simulation". Other rules and recall to convergence are always simulated,
        with up to `trials` trials a load.
    """
    case = Case(neurons, 1, order, levels, quantizer, distance, keep, open, stuck, flipped, rule)
    if not 0 < checks.share("target", target) < 1:
        raise ValueError(f"target must lie between 0 and 1, but is {target!r}.")
    checks.choice("method", method, (*METHODS, "simulation"))
    if method == "auto" and (rule != "hebb" or converge or update is not None or trials is not None):
        method = "simulation"
    if method == "simulation":
        return largest_load(case, _measured(target, converge, update, trials, seed))
    if converge or update is not None:
        raise ValueError(f"The equations are for one step, so recall to convergence cannot use method={method!r}.")
    return largest_load(case, lambda loaded: predict_case(loaded, method).direct >= target)


def _measured(
    target: float, converge: bool, update: str | None, trials: int | None, seed: int
) -> Callable[[Case], bool]:
    from hebbit.experiments.simulation import count_on_threads
    from hebbit.experiments.trials import Counts, Experiment, Goal, update_for

    def meets(case: Case) -> bool:
        experiment, counts = Experiment(case, update_for(converge, update), seed), Counts()
        [most] = Goal(trials, None).looks(experiment)
        while counts.trials < most:
            counts = counts.plus(count_on_threads(experiment, counts.trials, min(most, max(128, 2 * counts.trials))))
            spread = math.sqrt(counts.trials * target * (1 - target))
            if abs(counts.successes - target * counts.trials) > _SURE_SIGMAS * spread + 3:
                break
        return counts.successes >= target * counts.trials

    return meets


def largest_load(case: Case, meets: Callable[[Case], bool]) -> int:
    """One less than the first load that fails.

    Success is not monotone in the load, as the thresholds pass over the lattice of sums. So the search climbs in
    small strides, and from each failure looks back for an earlier one among the loads with a weak signal.
    """

    @functools.cache
    def passes(load: int) -> bool:
        loaded = replace(case, patterns=load)
        return not _is_empty(loaded) and meets(loaded)

    @functools.cache
    def strength(load: int) -> float:
        if case.rule != "hebb":
            return 1 / math.sqrt(load)
        law = Term.of(replace(case, patterns=load)).law
        return law.mean / math.sqrt(law.variance + law.mean**2 or 1)

    first = _first_load(case)
    failing = _some_failure(case, first, passes)
    while True:
        # A threshold takes about so many loads to pass from one sum to the next.
        period = 8 + int(min(4 * math.sqrt(failing), 1000))
        loads = range(max(first, failing - period), failing)
        suspects = (load for load in loads if strength(load) < strength(failing - 1) * (1 + 2 / failing))
        earlier = next((load for load in suspects if not passes(load)), None)
        if earlier is None:
            return failing - 1 if failing > first else 0
        failing = earlier


def _some_failure(case: Case, first: int, passes: Callable[[int], bool]) -> int:
    good, load = first - 1, first
    while passes(load):
        good, load = load, max(load + 1, int(load * _GROWTH))
        if load > MAX_PATTERNS:
            raise ValueError(f"The capacity is above {good:,} patterns, the limit of this search.")
        if load > 20 * case.inputs + 100:
            raise ValueError(
                f"Even {good:,} patterns meet the target, which chance alone can do at neurons={case.neurons}. "
                "Use a higher target, or a distance."
            )
    return _bisect(good, load, passes)


def _bisect(good: int, bad: int, passes: Callable[[int], bool]) -> int:
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if passes(middle) else (good, middle)
    return bad


def _first_load(case: Case) -> int:
    """Hard pruning leaves no weight at the smallest loads, which says nothing of the capacity."""
    load = 1
    while case.rule == "hebb" and not replace(case, patterns=load).table(np.array([load])).any():
        load += 1
    return load


def _is_empty(case: Case) -> bool:
    """Whether most neurons get no weight at all. They keep any state, which is no sign of a memory."""
    if case.rule != "hebb":
        return False
    law = Term.of(case).law
    return law.masses[law.values == 0].sum() ** case.inputs > 0.5
