"""Figures of the pair, linear and dense memories."""

import numpy as np
from matplotlib.figure import Figure

from hebbit.memories.dense import DenseMemory
from hebbit.memories.kind import Kind
from hebbit.memories.linear import LinearMemory
from hebbit.memories.pair_memory import PairMemory
from hebbit.plots.memory import draw_matrix, draw_memory
from hebbit.plots.sheets import draw_patterns
from hebbit.plots.style import BLUE, new_figure
from hebbit.plots.tiles import thinned

_MOST_SHOWN = 400


def _titled(figure: Figure, memory: Kind) -> Figure:
    figure.suptitle(repr(memory).strip("<>"), size=10)
    return figure


def draw_pairs(memory: PairMemory) -> Figure:
    if not memory.bipartite:
        return _titled(draw_memory(memory.memory), memory)
    figure, axes = new_figure(7, 4.2)
    draw_matrix(axes, *thinned(memory, _MOST_SHOWN))
    axes.set(xlabel="value neuron", ylabel="key neuron", aspect="auto")
    return _titled(figure, memory)


def draw_linear(memory: LinearMemory) -> Figure:
    """The weights, and the size of each key's crosstalk."""
    figure, (left, right) = new_figure(9.5, 4.2, 1, 2)
    draw_matrix(left, *thinned(memory, _MOST_SHOWN))
    left.set(xlabel="key entry", ylabel="value entry", aspect="auto")
    sizes = np.linalg.norm(memory.crosstalk.reshape(len(memory.keys), -1), axis=1)
    right.stairs(sizes, np.arange(len(sizes) + 1) - 0.5, fill=True, color=BLUE)
    right.set(xlabel="key", ylabel="length")
    right.xaxis.get_major_locator().set_params(integer=True)
    right.set_title("Crosstalk", size=10)
    return _titled(figure, memory)


def draw_dense(memory: DenseMemory, most: int = 104, across: int | None = None) -> Figure:
    """Its patterns, which are its weights."""
    return draw_patterns(memory.patterns, most, across)
