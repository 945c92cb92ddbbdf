"""`Memory`, the recurrent associative memory of any order, and `store`, which makes one."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from hebbit import checks
from hebbit.formats.records import Record
from hebbit.kernels.planes import Planes, locate
from hebbit.memories.diagnosis import diagnose
from hebbit.memories.kind import Kind
from hebbit.memories.outside import adopt
from hebbit.memories.recall import OUTCOMES, Recall, Trace
from hebbit.memories.records import record_patterns, restore_patterns
from hebbit.patterns import SIGNS, Patterns, as_patterns, decode, shape_text
from hebbit.rules.damage import Chip, Damage
from hebbit.rules.learning import learn
from hebbit.rules.recipe import Cost, Learned, Recipe
from hebbit.weights.base import Terms
from hebbit.weights.engine import STOPS, UPDATES
from hebbit.weights.network import Network
from hebbit.weights.packing import sign_planes
from hebbit.weights.records import record_network, restore_network

_STOPS = np.array(STOPS)
# By what `locate` says of the state, and by the stop.
_OUTCOMES = np.array(OUTCOMES)[[[0, 0, 0], [1, 1, 1], [2, 3, 3]]]


def store(
    patterns: ArrayLike,
    *,
    rule: str = "robust",
    order: int = 1,
    levels: int | None = None,
    quantizer: str | None = None,
    keep: float | None = None,
    select: str | None = None,
    stuck: ArrayLike | None = None,
    update: str = "greedy",
    seed: int = 0,
) -> Memory:
    """A memory that holds `patterns`. Warns if some are not fixed points, with the cause and a remedy.

    rule: "robust" (orders 1 and 2), "hebb" (any order), "storkey" or "projection".
    order: how many inputs each weight multiplies.
    levels: at most this many distinct weights. None is as fine as is useful.
    quantizer: "clipped" (the default), "equal-area", "linear" or "lloyd-max"; not for the robust rule.
    keep: the share of the top order's connections that exist.
    select: "largest" keeps the principal ones and pays for their indices; "seeded" keeps a random set that
        the seed rebuilds. By default seeded for the robust rule and largest for the others.
    stuck: a chip's fault map: an array like `weights`, NaN where a cell works, else its value.
        The robust rule learns around it.
    update: the memory's own update order: "greedy", "synchronous", "sequential" or "random".
    """
    recipe = Recipe(rule, order, levels, quantizer, seed, keep, select, stuck)
    return Memory.learn(as_patterns(patterns), recipe, update).checked()


@dataclass(frozen=True, eq=False, repr=False)
class Memory(Kind):
    """Integer weights and biases, and the patterns that they were made from.

    Recall reads only the weights and biases. The patterns serve to say where it ended.
    """

    kind: ClassVar[str] = "hopfield"
    drawn_by = "memory.draw_memory"

    network: Network
    cost: Cost
    patterns: Patterns | None = None
    recipe: Recipe | None = None
    update: str = "greedy"
    damages: tuple[Damage, ...] = ()

    def __post_init__(self) -> None:
        checks.choice("update", self.update, UPDATES)

    @classmethod
    def learn(cls, patterns: Patterns, recipe: Recipe, update: str = "greedy") -> Memory:
        """As `store`, without its warning."""
        checks.choice("update", update, UPDATES)
        return cls(*learn(patterns.flat, recipe), patterns.replace(single=False), recipe, update)

    @classmethod
    def from_weights(cls, weights: ArrayLike, bias: ArrayLike | None = None, *, update: str = "greedy") -> Memory:
        """A memory on integer weights of any order; weights[i, j] feeds neuron i from neuron j."""
        return cls(*adopt(weights, bias), update=update)

    @property
    def neurons(self) -> int:
        return self.network.neurons

    @property
    def order(self) -> int:
        return self.network.order

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one pattern."""
        return (self.neurons,) if self.patterns is None else self.patterns.pattern_shape

    @property
    def levels(self) -> int:
        return self.cost.levels

    @property
    def symmetric(self) -> bool:
        return self.network.symmetric

    @property
    def analog(self) -> bool:
        """Whether the weights carry analog noise, on a finer grid than any cell would hold."""
        return any(damage.noise for damage in self.damages)

    @property
    def bits(self) -> int:
        """All that recall needs: ceil(log2(levels)) a weight, a symmetric set once, and biases and masks."""
        return self.cost.bits

    @cached_property
    def connections(self) -> int:
        """Non-zero weights, a symmetric set once."""
        return sum(weights.connections() for weights in self.network.weights)

    @cached_property
    def weights(self) -> np.ndarray:
        """The top order's: order + 1 axes of length N, zero where an index repeats. Read-only."""
        tensor = self.network.weights[-1].tensor()
        tensor.flags.writeable = False
        return tensor

    @property
    def bias(self) -> np.ndarray:
        return self.network.bias.copy()

    @property
    def terms(self) -> dict[int, Terms]:
        """For each order present, the indices and values of its non-zero weights."""
        return {weights.order: weights.terms() for weights in self.network.weights}

    @cached_property
    def stable(self) -> np.ndarray:
        """Which stored patterns are fixed points."""
        stable = np.zeros(0, bool) if self.patterns is None else self.network.fixed_points(self.patterns.flat)
        stable.flags.writeable = False
        return stable

    @cached_property
    def problem(self) -> str | None:
        """If the memory cannot hold its patterns: how many, why, and what would help."""
        if self.patterns is None or self.recipe is None:
            return None
        return diagnose(self.patterns, self.recipe, self.network, self.stable, self.damages)

    def fields(self, states: ArrayLike) -> np.ndarray:
        """Each neuron's summed input, with its bias: (count, N), or (N,) for one state. Unknown bits add nothing."""
        given = as_patterns(states, "states", shape=self.shape, unknown=True)
        fields = self.network.fields(given.flat)
        return fields[0] if given.single else fields

    def energy(self, states: ArrayLike) -> np.ndarray:
        """Minus the sum of weight * states over all sets, minus bias . states, on -1/+1 states."""
        given = as_patterns(states, "states", shape=self.shape, unknown=True)
        energy = self.network.energy(given.flat)
        return energy[0] if given.single else energy

    @cached_property
    def _pattern_planes(self) -> Planes | None:
        return None if self.patterns is None else sign_planes(self.patterns.flat)

    def recall(
        self,
        cues: ArrayLike,
        *,
        update: str | None = None,
        max_steps: int | None = None,
        temperature: float = 0,
        seed: int = 0,
        trace: bool = False,
    ) -> Recall:
        """Let one cue, or each of a batch, settle. NaN marks an unknown bit.

        update: "greedy", "synchronous", "sequential" or "random"; by default the memory's own.
        max_steps: by default 4N flips for greedy updates, and 100 sweeps for the others.
        temperature: a neuron becomes +1 with probability 1 / (1 + exp(-2 field / temperature)), until the
            step limit. Greedy updates then become random ones.
        trace: keep every state and its energy.
        """
        given = as_patterns(cues, "cues", shape=self.shape, unknown=True)
        found = np.empty((len(given), 4), np.int64)
        planes, count = self._pattern_planes, len(self.patterns or ())

        def find(rows: slice, states: np.ndarray) -> None:
            if count:
                locate(planes, count, states, found[rows])
            else:
                found[rows] = -1, 2, -1, -1

        run = self.network.run(given.flat, update or self.update, max_steps, temperature, seed, trace, 0, find)
        states, traces = self._decode(run.states), None
        if run.trace is not None:
            ends = np.cumsum(run.steps + 1)
            courses = np.split(self._decode(run.trace), ends), np.split(self.network.energy(run.trace), ends)
            traces = list(map(Trace, *courses))[:-1]
        if given.single:
            [[match, kind, nearest, distance]], steps, stop = found.tolist(), run.steps.item(), run.stops.item()
            ends_as: tuple[Any, Any, Any, Any, Any] = STOPS[stop], match, _OUTCOMES.item(kind, stop), nearest, distance
            return Recall(states[0], steps, *ends_as, cues=given, patterns=self.patterns, trace=traces and traces[0])
        matches, kinds, nearests, distances = found.T.copy()
        ends_as = _STOPS.take(run.stops), matches, _OUTCOMES.take(3 * kinds + run.stops), nearests, distances
        return Recall(states, run.steps, *ends_as, cues=given, patterns=self.patterns, trace=traces)

    def _decode(self, signs: np.ndarray) -> np.ndarray:
        return decode(signs, SIGNS if self.patterns is None else self.patterns.coding).reshape(-1, *self.shape)

    def add(self, patterns: ArrayLike) -> Memory:
        """A memory that also holds these: the one that storing all at once would give."""
        if self.patterns is None or self.recipe is None:
            raise ValueError("This memory was made from weights, so it has no rule by which to add patterns.")
        more = as_patterns(patterns, shape=self.shape)
        memory = self.learn(self.patterns.joined(more), self.recipe, self.update)
        for damage in self.damages:
            memory = memory.damage(**asdict(damage))
        return memory.checked()

    @cached_property
    def _chip(self) -> Chip:
        return Chip(
            Learned(self.network, self.cost), None if self.patterns is None else self.patterns.flat, self.recipe
        )

    def damage(
        self, *, open: float = 0, stuck: float = 0, flipped: float = 0, noise: float = 0, seed: int = 0
    ) -> Memory:
        """This memory on one faulty chip. Each weight into each neuron fails by itself, so symmetry is lost.

        open, stuck, flipped: the chance that a cell reads 0, the top or bottom level, or its negative.
        noise: the standard deviation of analog noise, as a share of the top level. Weights and biases
            are then scaled to a finer integer grid.
        """
        damage = Damage(open, stuck, flipped, noise, seed)
        return replace(self, network=self._chip.damaged(damage), damages=(*self.damages, damage)) if damage else self

    def to_record(self) -> Record:
        weights, arrays = record_network(self.network)
        recipe = self.recipe and self.recipe.options()
        if self.recipe and self.recipe.stuck is not None:
            arrays["stuck"] = self.recipe.stuck
        settings: dict[str, Any] = {
            "weights": weights,
            "cost": self.cost._asdict(),
            "update": self.update,
            "recipe": recipe,
        }
        settings["damages"] = [asdict(damage) for damage in self.damages]
        if self.patterns is not None:
            settings["patterns"], arrays["patterns"] = record_patterns(self.patterns)
        return Record(self.kind, settings, arrays)

    @classmethod
    def from_record(cls, record: Record) -> Memory:
        _, settings, arrays = record
        network = restore_network(settings["weights"], arrays)
        patterns = restore_patterns(settings["patterns"], arrays["patterns"]) if "patterns" in settings else None
        if patterns is not None and patterns.neurons != network.neurons:
            raise ValueError("the patterns do not fit the neurons")
        cost = Cost(**{name: checks.whole(name, value) for name, value in settings["cost"].items()})
        recipe = settings["recipe"] and Recipe(**settings["recipe"], stuck=arrays.get("stuck"))
        return cls(
            network, cost, patterns, recipe, settings["update"], tuple(Damage(**part) for part in settings["damages"])
        )

    def __repr__(self) -> str:
        held = f"{checks.counted(len(self.patterns), 'pattern')} of " if self.patterns else "states of "
        rule = f"{self.recipe.rule} rule, " if self.recipe else ""
        return (
            f"<Memory: {held}{shape_text(self.shape)}, {rule}order {self.order}, "
            f"{checks.counted(self.levels, 'level')}, {checks.counted(self.bits, 'bit')}>"
        )
