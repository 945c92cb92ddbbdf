"""What a trial costs, by a fixed formula: choices that rest on it are the same on every machine, and need no Numba."""

import math

from hebbit.theory.case import Case


def step_seconds(case: Case) -> float:
    """Roughly what one step of one trial takes in `kernels.trials`."""
    if case.has_exact_sums:
        return 4e-11 * (case.neurons + 32) * (case.patterns + 4)
    compares = min(case.levels or case.patterns, case.patterns, 40)
    work = 8 + case.patterns / 8 + compares + 25 * (case.order + 1) * (case.fault_rate > 0)
    return 5e-12 * work * (math.comb(case.neurons, case.order + 1) + 4 * math.comb(case.neurons, case.order) + 200)
