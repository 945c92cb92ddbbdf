"""`sweep`: a grid of cases to a table with theory beside measurement; resumable, on threads or on a cluster."""

from __future__ import annotations

import math
from dataclasses import fields
from typing import Any

import pandas as pd

from hebbit import checks, progress
from hebbit.drawing import Drawable
from hebbit.experiments.batches import Batch, batches_of, connected, run_on_executor, run_on_threads
from hebbit.experiments.grids import experiments_of
from hebbit.experiments.ledger import Ledger
from hebbit.experiments.prediction import METHODS, predict_case
from hebbit.experiments.simulation import Simulation
from hebbit.experiments.trials import Counts, Experiment, Goal, update_for
from hebbit.formats.writing import PathLike
from hebbit.theory.case import FAULTS, Case


class _Plots(pd.plotting.PlotAccessor):
    def __call__(self, *arguments: Any, **options: Any) -> Any:
        if arguments or options:
            return super().__call__(*arguments, **options)
        return Drawable.plot_with(self._parent, "convergence.draw_sweep")


class Sweep(pd.DataFrame):
    """A pandas table with a row for each case. `plot()` draws it; with arguments, `plot` is pandas' own."""

    @property
    def _constructor(self) -> type[Sweep]:
        return Sweep

    @property
    def plot(self) -> _Plots:
        return _Plots(self)

    def settings(self) -> tuple[dict[str, Any], list[str]]:
        """Those that are set alike in all rows, with their values, and the names of those that differ."""
        names = [*(field.name for field in fields(Case)), "update"]
        varied = [name for name in names if self[name].nunique(dropna=False) > 1]
        alike = {name: self[name].iloc[0] for name in names if name not in varied and self[name].notna().all()}
        return {name: value for name, value in alike.items() if value or name not in FAULTS}, varied


def sweep(
    *,
    neurons: Any,
    patterns: Any,
    order: Any = 1,
    levels: Any = None,
    quantizer: Any = None,
    distance: Any = 0,
    keep: Any = None,
    open: Any = 0,
    stuck: Any = 0,
    flipped: Any = 0,
    rule: Any = "hebb",
    converge: bool = False,
    update: Any = None,
    trials: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    method: str = "auto",
    csv: PathLike | None = None,
    executor: Any = None,
) -> Sweep:
    """`simulate` and `predict` for every combination. An option is one value, several, or text such as "5:40".

    csv: a file to which counts are appended as they come. Trials that it already holds are not run again.
    executor: a Dask client, the address of a Dask scheduler, or a `concurrent.futures` executor.
        The counts are the same wherever they are run.
    """
    weights = {"order": order, "rule": rule, "levels": levels, "quantizer": quantizer, "keep": keep}
    trouble = {"open": open, "stuck": stuck, "flipped": flipped, "distance": distance}
    options = {"neurons": neurons, "patterns": patterns, **weights, **trouble, "update": update_for(converge, update)}
    experiments, goal = experiments_of(options, seed), Goal(trials, precision)
    checks.choice("method", method, METHODS)
    for experiment in experiments:
        experiment.check_size()
    ledger = Ledger(csv)
    with connected(executor) as running_on:
        totals = _measure(experiments, goal, ledger, running_on)
    rows = []
    with progress.track("Predicting", len(experiments)) as advance:
        for experiment in experiments:
            rows.append(_row(experiment, totals[experiment], method))
            advance(1)
    return Sweep(rows).astype({"levels": "Int64", "keep": float})


def _measure(experiments: list[Experiment], goal: Goal, ledger: Ledger, executor: Any) -> dict[Experiment, Counts]:
    looks, totals = {experiment: goal.looks(experiment) for experiment in experiments}, {}
    while due := {experiment: trials for experiment in looks if (trials := next(looks[experiment], None))}:
        _fill_gaps(due, ledger, executor)
        for experiment, trials in due.items():
            totals[experiment] = ledger.total(experiment, trials if goal.precision else None)
            if goal.met_early(totals[experiment]):
                del looks[experiment]
    return totals


def _fill_gaps(due: dict[Experiment, int], ledger: Ledger, executor: Any) -> None:
    gaps = [Batch(experiment, *gap) for experiment, trials in due.items() for gap in ledger.gaps(experiment, trials)]
    batches = (batch for gap in gaps for batch in batches_of(*gap))
    with progress.track("Simulating", sum(gap.seconds for gap in gaps)) as advance:

        def keep(batch: Batch, counts: Counts) -> None:
            ledger.add(batch.experiment, batch.start, counts)
            advance(batch.seconds)

        if executor is None:
            run_on_threads(batches, keep)
        else:
            run_on_executor(executor, batches, keep)


def _row(experiment: Experiment, counts: Counts, method: str) -> dict[str, Any]:
    case = experiment.case
    theory = predict_case(case, method) if case.rule == "hebb" else None
    return Simulation(case, experiment.update, experiment.seed, counts).facts() | {
        "predicted": theory.direct if theory else math.nan,
        "predicted_bit_error": theory.bit_error if theory else math.nan,
        "method": theory.method if theory else None,
    }
