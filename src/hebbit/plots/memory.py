"""Figures of a memory's weights and of its measured recall."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hebbit.experiments.tally import Evaluation
from hebbit.memories.inspection import matrix_view, weight_spread
from hebbit.memories.memory import Memory
from hebbit.plots.style import BLUE, GREY, RED, literal, new_figure


def draw_matrix(axes: Axes, weights: np.ndarray, title: str) -> None:
    largest = np.abs(weights).max() or 1
    image = axes.imshow(weights, cmap="RdBu_r", vmin=-largest, vmax=largest, interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, shrink=0.85, ticks=MaxNLocator(7, integer=weights.dtype.kind == "i"))
    axes.set(xticks=[], yticks=[], xlabel="from neuron", ylabel="to neuron")
    axes.set_title(title, size=10)


def draw_memory(memory: Memory) -> Figure:
    figure, (left, right) = new_figure(9.5, 4.2, 1, 2)
    draw_matrix(left, *matrix_view(memory, 400))
    spread = weight_spread(memory, 61)
    right.bar(spread.centres, spread.counts, 0.85 * min(np.diff(spread.centres), default=1), color=BLUE)
    for threshold in spread.thresholds[:: 1 + len(spread.thresholds) // 64]:
        right.axvline(threshold, color=RED, linewidth=1, linestyle="--")
    right.set(xlabel="weight", ylabel="count")
    right.xaxis.set_major_locator(MaxNLocator(9, integer=spread.centres.dtype.kind == "i"))
    right.set_title(spread.title, size=10)
    stable = f", {memory.stable.sum():,} stable" if memory.patterns else ""
    figure.suptitle(repr(memory).removeprefix("<Memory: ").removesuffix(">") + stable, size=10)
    return figure


def draw_evaluation(evaluation: Evaluation, most: int = 40) -> Figure:
    """Each pattern's rate; of many patterns, the hardest."""
    rates, labels = evaluation.per_pattern, evaluation.patterns.labels
    shown = np.arange(len(rates)) if len(rates) <= most else np.argsort(rates, kind="stable")[:most]
    names = [literal(labels[index], 12) for index in shown]
    figure, axes = new_figure(8, 3.4)
    axes.bar(range(len(shown)), rates[shown], color=BLUE)
    axes.set_xticks(range(len(shown)), names, rotation=90 if max(map(len, names)) > 2 else 0, size=8)
    axes.axhline(evaluation.ceiling, color=GREY, linestyle="--", linewidth=1)
    axes.set(ylim=(0, 1.03), ylabel="exact recall", xlabel="pattern" if len(rates) <= most else "hardest patterns")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_title(
        f"{evaluation.rate:.1%} at {evaluation.flip:.0%} flips; nearest neighbour (dashed) {evaluation.ceiling:.1%}",
        size=10,
    )
    return figure
