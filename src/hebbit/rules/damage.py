"""Faulty cells and analog noise, as one seeded chip would have them."""

import math
from dataclasses import dataclass

import numpy as np

from hebbit import checks
from hebbit.rules.pruning import seeded_ranks
from hebbit.rules.recipe import Learned, Recipe
from hebbit.rules.robust import connected_neurons
from hebbit.weights.base import Terms, Weights
from hebbit.weights.cells import directed, from_terms, matrix_cells, to_matrix
from hebbit.weights.network import Network
from hebbit.weights.pairs import Pairs
from hebbit.weights.sets import count_sets, ranks_of, sets_at

_ANALOG_TOP = 256  # the finer grid has at least this many steps up to the largest weight


@dataclass(frozen=True)
class Damage:
    """Shares of the cells that are open (0), stuck (at the top or bottom level) or flipped in sign, and the
    standard deviation of the noise on the others, as a share of the top level."""

    open: float = 0
    stuck: float = 0
    flipped: float = 0
    noise: float = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "open", "stuck", "flipped":
            vars(self)[name] = checks.share(name, getattr(self, name))
        vars(self).update(noise=checks.number("noise", self.noise, 0, 10), seed=checks.whole("seed", self.seed))
        if self.open + self.stuck + self.flipped > 1 + 1e-9:
            raise ValueError(
                f"open, stuck and flipped must add up to at most 1, "
                f"but are {self.open}, {self.stuck} and {self.flipped}."
            )

    def __bool__(self) -> bool:
        return bool(self.open or self.stuck or self.flipped or self.noise)

    def describe(self) -> str:
        shares = {"open": self.open, "stuck": self.stuck, "flipped": self.flipped, "weight noise": self.noise}
        return ", ".join(f"{100 * share:.3g}% {name}" for name, share in shares.items() if share)


class Chip:
    """A network laid out with a cell for each weight into each neuron, from which faulty copies are made.

    Connections that do not exist have no cell and get no fault. A weight that is 0 has one.
    """

    def __init__(self, learned: Learned, signs: np.ndarray | None, recipe: Recipe | None) -> None:
        self.network = network = learned.network
        self.parts = []
        for weights in network.weights:
            cells = (
                2 * count_sets(network.neurons, 1) if weights.order == 1 else learned.cost.cells * (weights.order + 1)
            )
            checks.fits_in_memory(
                (16 if weights.order == 1 else 60) * cells, f"Faults in {cells:,} cells", "Use a smaller memory."
            )
            self.parts.append(_lay_out(weights, *_existing(weights, learned, signs, recipe)))
        self.top = max(int(np.abs(values).max(initial=1)) for _, values in self.parts)

    def damaged(self, damage: Damage) -> Network:
        random, neurons = np.random.default_rng([damage.seed, 3]), self.network.neurons
        scale = math.ceil(_ANALOG_TOP / self.top) if damage.noise else 1
        top, weights = self.top * scale, list[Weights]()
        for places, values in self.parts:
            values = values * scale
            if damage.noise:
                noisy = np.rint(values + random.normal(0, damage.noise * top, len(values)))
                values = np.clip(noisy, -(2**31) + 1, 2**31 - 1).astype(values.dtype)
            edges = np.cumsum([damage.open, damage.stuck / 2, damage.stuck / 2, damage.flipped])
            chances = random.random(len(values))
            hit = np.flatnonzero(chances < edges[-1])
            values[hit] = np.choose(np.searchsorted(edges, chances[hit], side="right"), [0, top, -top, -values[hit]])
            if places.dtype == bool:
                matrix = np.zeros(places.shape, values.dtype)
                matrix[places] = values
                weights.append(Pairs.from_matrix(matrix, symmetric=False))
            else:
                weights.append(from_terms(Terms(places, values), neurons, symmetric=False))
        return Network(tuple(weights), self.network.bias * scale)


def _existing(
    weights: Weights, learned: Learned, signs: np.ndarray | None, recipe: Recipe | None
) -> tuple[np.ndarray, np.ndarray | None]:
    """The connected neurons, and the ranks of the sets among them that have a cell even if it holds 0 (None: all)."""
    neurons = np.arange(weights.neurons)
    if recipe is None or signs is None:
        return neurons, None
    if recipe.rule == "robust":
        neurons = connected_neurons(signs, recipe)
    if weights.order < recipe.order:
        return neurons, None
    symmetric, total = learned.network.symmetric or recipe.stuck is None, count_sets(len(neurons), weights.order)
    lower = count_sets(len(neurons), 1, symmetric) if len(learned.network.weights) > 1 else 0
    count = min(total, (learned.cost.cells - lower) // (1 if symmetric else weights.order + 1))
    if count == total:
        return neurons, None
    return neurons, seeded_ranks(total, count if recipe.selection == "seeded" else 0, recipe.seed)


def _lay_out(weights: Weights, neurons: np.ndarray, ranks: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Where the cells are, as a matrix's mask or as rows of indices, and their values."""
    size, order = len(neurons), weights.order
    if order == 1:
        among = matrix_cells(size, False)
        if ranks is not None:
            among = to_matrix(np.bincount(ranks, minlength=count_sets(size, 1)) > 0, size)
        matrix = weights.tensor()
        mask = matrix != 0
        mask[np.ix_(neurons, neurons)] |= among
        return mask, matrix[mask]
    indices, values = weights.terms()
    if weights.symmetric:
        indices, values = directed(indices), values.repeat(order + 1)
    ranks = np.arange(count_sets(size, order)) if ranks is None else ranks
    every = np.vstack([indices, directed(neurons[sets_at(ranks, size, order + 1)])])
    keys = ranks_of(every[:, 1:], weights.neurons) * weights.neurons + every[:, 0]
    firsts = np.unique(keys, return_index=True)[1]
    return every[firsts].astype(np.int32), np.append(values, 0)[np.minimum(firsts, len(values))]
