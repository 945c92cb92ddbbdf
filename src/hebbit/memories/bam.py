"""`BAM`: Kosko's bidirectional associative memory, a pair memory whose two layers update in turn."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbit import checks
from hebbit.formats.records import Record
from hebbit.memories.memory import Memory
from hebbit.memories.outside import as_integers
from hebbit.memories.pair_memory import PairMemory
from hebbit.memories.pairing import Pairing
from hebbit.memories.recall import Recall, Trace
from hebbit.patterns import Patterns, as_patterns
from hebbit.rules import bipartite
from hebbit.rules.recipe import Cost, Recipe, bias_bits
from hebbit.weights.layers import Layers
from hebbit.weights.pairs import Pairs

_FIXED_POINT_BITS = 30
_NO_LIMIT = 2**62


@dataclass(frozen=True, eq=False, repr=False)
class BAM(PairMemory):
    """`memory` has no weights inside a layer, so its sequential sweep updates the key and then the value."""

    kind: ClassVar[str] = "bam"
    bipartite: ClassVar[bool] = True

    layer_recipe: Recipe | None = None  # `memory` has none, as `store` would not give its weights
    scale: float = 1.0  # of real weights, which `memory` holds as integers

    @classmethod
    def learn(cls, pairing: Pairing, recipe: Recipe, update: str) -> Self:
        memory = Memory(*bipartite.learn(pairing.patterns.flat, pairing.keys.neurons, recipe), pairing.patterns)
        shapes = pairing.keys.pattern_shape, pairing.values.pattern_shape
        return cls(replace(memory, update=update), *shapes, pairing, recipe)

    @classmethod
    def from_weights(cls, weights: ArrayLike) -> Self:
        """A BAM on any matrix, with a row for each key neuron and a column for each value neuron.

        Weights that are not whole numbers are rounded to 30 bits of the largest.
        """
        if np.ndim(weights) != 2:
            raise ValueError(f"weights must be a matrix, but its shape is {np.shape(weights)}.")
        matrix, scale = as_patterns(weights, "weights", binary=False).flat.astype(float), 1.0
        largest = np.abs(matrix).max()
        if largest >= 2**31 or (matrix != np.rint(matrix)).any():
            scale = math.ldexp(1, max(-1074, math.frexp(largest)[1] - _FIXED_POINT_BITS))
        matrix, bias = as_integers(np.rint(matrix / scale), "weights"), np.zeros(sum(matrix.shape), np.int64)
        cost = Cost(matrix.size, len(np.unique(matrix)), bias_bits(bias))
        memory = Memory(Layers.between(matrix, bias), cost, update="sequential")
        return cls(memory, matrix.shape[:1], matrix.shape[1:], scale=scale)

    @property
    def recipe(self) -> Recipe | None:
        return self.layer_recipe

    @property
    def weights(self) -> np.ndarray:
        """(key size, value size): under Hebb's rule, keys.T @ values. Read-only."""
        assert isinstance(self.memory.network, Layers)
        return self._scaled(self.memory.network.matrix)

    def _scaled(self, integers: np.ndarray) -> np.ndarray:
        return integers if self.scale == 1 else integers * self.scale

    def energy(self, keys: ArrayLike, values: Any) -> np.ndarray:
        """-key @ weights @ value on -1/+1 states, less the biases' part."""
        return self._scaled(super().energy(keys, values))

    @cached_property
    def problem(self) -> str | None:
        return self._lost(
            "Two layers hold few pairs, and only dissimilar ones. "
            "Leave out bipartite=True: the default also joins the neurons within each side, and holds far more.",
            ~self.stable,
        )

    def _settle(self, cues: Patterns, max_steps: int | None = None, temperature: float = 0, **options: Any) -> Recall:
        alternates = (options.get("update") or self.memory.update) == "sequential"
        if max_steps is None and alternates and self.memory.symmetric and not temperature:
            max_steps = _NO_LIMIT  # every step lowers the energy
        temperature = checks.number("temperature", temperature) / self.scale
        result = self.memory.recall(cues, max_steps=max_steps, temperature=temperature, **options)
        if result.trace is None:
            return result
        traces = [self._course(trace.states, alternates) for trace in ([result.trace] if cues.single else result.trace)]
        return replace(result, trace=traces[0] if cues.single else traces)

    def _course(self, states: np.ndarray, by_layer: bool) -> Trace:
        if by_layer:
            states = states.repeat(2, axis=0)[:-1]
            states[1::2, : self.key_size] = states[2::2, : self.key_size]
        return Trace(states, self._scaled(self.memory.energy(states)))

    def damage(self, **faults: Any) -> Self:
        faulty, split = self.memory.damage(**faults), self.key_size
        matrix = faulty.weights.copy()
        matrix[:split, :split] = matrix[split:, split:] = 0
        network = Layers((Pairs.from_matrix(matrix),), faulty.bias, split)
        return replace(self, memory=replace(faulty, network=network))

    def to_record(self) -> Record:
        record, recipe = super().to_record(), self.recipe
        record.settings.update(recipe=recipe and recipe.options(), scale=self.scale)
        if recipe and recipe.stuck is not None:
            record.arrays["stuck"] = recipe.stuck
        return record

    @classmethod
    def from_record(cls, record: Record) -> Self:
        bare, (_, settings, arrays) = super().from_record(record), record
        memory, split = bare.memory, bare.key_size
        [weights, *others] = memory.network.weights
        if others or not isinstance(weights, Pairs):
            raise ValueError("the weights are not a matrix")
        whole = weights.matrix_rows(0, memory.neurons)
        if whole[:split, :split].any() or whole[split:, split:].any():
            raise ValueError("there are weights inside a layer")
        recipe = settings["recipe"] and Recipe(**settings["recipe"], stuck=arrays.get("stuck"))
        exact = recipe and bipartite.is_plain_hebb(recipe) and not memory.damages
        hebb_of = memory.patterns.flat if exact and memory.patterns else None
        memory = replace(memory, network=Layers((weights,), memory.bias, split, hebb_of))
        return replace(
            bare, memory=memory, layer_recipe=recipe, scale=checks.number("scale", settings["scale"], 5e-324)
        )
