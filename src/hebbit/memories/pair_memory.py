"""`PairMemory`: a recurrent memory on key and value together, recalled from either side."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbit.checks import counted
from hebbit.formats.records import Record
from hebbit.memories.diagnosis import name_some
from hebbit.memories.kind import Kind
from hebbit.memories.memory import Memory
from hebbit.memories.pairing import Pairing, plain_labels, same_count
from hebbit.memories.recall import Recall, Trace
from hebbit.memories.records import record_patterns, restore_patterns, restore_shape
from hebbit.patterns import SIGNS, Patterns, as_patterns, decode, shape_text
from hebbit.rules.annealing import USEFUL_LEVELS
from hebbit.rules.recipe import Learned, Recipe
from hebbit.rules.sides import tune_biases


@dataclass(frozen=True, eq=False, repr=False)
class PairRecall(Recall):
    """A `Recall` whose `states` are each key followed by its value, as -1/+1. `match` is the pair reached.

    keys, values: the two sides, in the stored shapes and codings. Plain labels come back as labels, or None.
    """

    source: PairMemory = field(kw_only=True)

    @cached_property
    def keys(self) -> np.ndarray:
        return self.source.keys_of(self.states)

    @cached_property
    def values(self) -> Any:
        return self.source.values_of(self.states)

    def one_way(self) -> Recall:
        """For pictures: the side that was given as the cue, and the other as the answer.

        A label has no picture, so then the answer is the key, under its label's name.
        """
        source, split, cues = self.source, self.source.key_size, self.cues
        spans, shapes = (slice(split), slice(split, None)), (source.key_shape, source.value_shape)
        stored = [source.keys, source.values]
        given = int(not cues.flat[:, :split].any())
        answered = 1 - given
        if source.pairing and source.pairing.labels and not given:
            answered, stored[0] = 0, source.pairing.keys.replace(labels=source.pairing.values.labels)

        def part(states: np.ndarray) -> np.ndarray:
            return states[..., spans[answered]].reshape(*states.shape[:-1], *shapes[answered])

        courses = [self.trace] if self.single else self.trace
        traces = self.trace and [Trace(part(course.states), course.energies) for course in courses]
        parts: dict[str, Any] = {item.name: getattr(self, item.name) for item in fields(Recall)} | {
            "states": part(self.states),
            "cues": cues.replace(flat=cues.flat[:, spans[given]], pattern_shape=shapes[given]),
            "patterns": stored[answered],
            "cue_patterns": stored[given],
            "trace": traces[0] if traces and self.single else traces,
        }
        return Recall(**parts)


@dataclass(frozen=True, eq=False, repr=False)
class PairMemory(Kind):
    """`memory` holds each key followed by its value as one flat pattern, and recall leaves a side unknown."""

    kind: ClassVar[str] = "pairs"
    bipartite: ClassVar[bool] = False
    drawn_by = "kinds.draw_pairs"

    memory: Memory
    key_shape: tuple[int, ...]
    value_shape: tuple[int, ...]
    pairing: Pairing | None = None

    @classmethod
    def learn(cls, pairing: Pairing, recipe: Recipe, update: str) -> Self:
        """As `associate`, without its warning."""
        shapes = pairing.keys.pattern_shape, pairing.values.pattern_shape
        memory = Memory.learn(pairing.patterns, recipe, update)
        if recipe.rule == "robust":
            signs, split = pairing.patterns.flat, pairing.keys.neurons
            sides = [(slice(split), signs)]
            if len(pairing.reversible) and not pairing.labels:
                sides.append((slice(split, None), signs[pairing.reversible]))
            network, cost = tune_biases(Learned(memory.network, memory.cost), signs, sides, recipe, update)
            memory = replace(memory, network=network, cost=cost)
        return cls(memory, *shapes, pairing)

    @property
    def keys(self) -> Patterns | None:
        return self.pairing.keys if self.pairing else None

    @property
    def values(self) -> Patterns | None:
        """For plain labels, their codes."""
        return self.pairing.values if self.pairing else None

    @property
    def recipe(self) -> Recipe | None:
        return self.memory.recipe

    @property
    def key_size(self) -> int:
        return math.prod(self.key_shape)

    @property
    def weights(self) -> np.ndarray:
        return self.memory.weights

    @property
    def bias(self) -> np.ndarray:
        return self.memory.bias

    @property
    def levels(self) -> int:
        return self.memory.levels

    @property
    def bits(self) -> int:
        return self.memory.bits

    @property
    def connections(self) -> int:
        return self.memory.connections

    @property
    def stable(self) -> np.ndarray:
        """Which pairs are fixed points."""
        return self.memory.stable

    @cached_property
    def problem(self) -> str | None:
        return self.memory.problem or self._lost(
            "The pairs are fixed points, but that side is too like others to pick its pair. "
            f"Use {'more levels, ' if self.levels < USEFUL_LEVELS else ''}fewer pairs, larger patterns or order=2."
        )

    def _lost(self, why: str, unstable: Any = False) -> str | None:
        if self.pairing is None:
            return None
        keys, values, pairs = self.pairing.keys, self.pairing.values, self.pairing.patterns
        lost = (self.recall(keys).states[:, self.key_size :] != values.flat).any(axis=1) | unstable
        side = "" if np.any(unstable) else " from the key"
        if not lost.any() and len(unique := self.pairing.reversible):
            lost[unique] = (self.recall(values=values[unique]).states != pairs.flat[unique]).any(axis=1)
            side = " from the value"
        if not lost.any():
            return None
        names = name_some(pairs, np.flatnonzero(lost))
        return f"{lost.sum():,} of {counted(len(keys), 'pair')} cannot be recalled{side} ({names}). {why}"

    def cues(self, keys: ArrayLike | None, values: Any) -> Patterns:
        """Keys followed by values, as `memory` takes them. A side that is None is unknown."""
        sides = {}
        if keys is not None:
            sides[0] = as_patterns(keys, "keys", shape=self.key_shape, unknown=True)
        if values is not None and self.pairing and self.pairing.labels and not isinstance(values, Patterns):
            sides[self.key_size] = self.pairing.encode(values)
        elif values is not None:
            sides[self.key_size] = as_patterns(values, "values", shape=self.value_shape, unknown=True)
        if not sides:
            raise ValueError("Give keys, values or both.")
        first, last = (list(sides.values()) * 2)[:2]
        same_count(len(first), len(last))
        flat = np.zeros((len(first), self.memory.neurons), np.int8)
        for start, side in sides.items():
            flat[:, start : start + side.neurons] = side.flat
        unknown = len(sides) == 1 or first.has_unknown or last.has_unknown
        return first.replace(flat=flat, pattern_shape=flat.shape[1:], coding=SIGNS, has_unknown=unknown)

    def keys_of(self, states: np.ndarray) -> np.ndarray:
        """The key in a state of `memory`, or in each of several, in the stored shape and coding."""
        keys = decode(states[..., : self.key_size], self.keys.coding if self.keys else SIGNS)
        return keys.reshape(*states.shape[:-1], *self.key_shape)

    def values_of(self, states: np.ndarray) -> Any:
        """As `keys_of`, for the value."""
        signs = states[..., self.key_size :]
        if self.pairing and self.pairing.labels:
            labels = self.pairing.decode(np.atleast_2d(signs))
            return labels if signs.ndim > 1 else labels[0]
        return decode(signs, self.values.coding if self.values else SIGNS).reshape(*signs.shape[:-1], *self.value_shape)

    def recall(self, keys: ArrayLike | None = None, values: Any = None, **options: Any) -> PairRecall:
        """Recall from keys, from values or from both. NaN marks an unknown bit.

        The options are those of `Memory.recall`: update, max_steps, temperature, seed and trace.
        """
        start = cues = self.cues(keys, values)
        if keys is None and self.pairing and self.pairing.labels and not self.bipartite:
            flat = cues.flat.copy()
            flat[:, : self.key_size] = np.sign(self._key_fields(cues.flat) - self._usual_key_fields)
            start = cues.replace(flat=flat)
        return PairRecall(**vars(replace(self._settle(start, **options), cues=cues)), source=self)

    def _key_fields(self, states: np.ndarray) -> np.ndarray:
        return self.memory.network.fields(states)[:, : self.key_size]

    @cached_property
    def _usual_key_fields(self) -> np.ndarray:
        """The mean over all labels. A label's one neuron is too weak to lead the key's many from nothing, so they
        start where its fields differ from these."""
        count = math.prod(self.value_shape)
        states = np.zeros((count, self.memory.neurons), np.int8)
        states[:, self.key_size :] = 2 * np.eye(count, dtype=np.int8) - 1
        return self._key_fields(states).mean(axis=0)

    def _settle(self, cues: Patterns, **options: Any) -> Recall:
        return self.memory.recall(cues, **options)

    def energy(self, keys: ArrayLike, values: Any) -> np.ndarray:
        return self.memory.energy(self.cues(keys, values))

    def add(self, keys: ArrayLike, values: Any) -> Self:
        """A memory that also holds these pairs: the one that storing all at once would give."""
        if self.pairing is None or self.recipe is None:
            raise ValueError("This memory was made from weights, so it has no rule by which to add pairs.")
        memory = self.learn(self.pairing.joined(keys, values), self.recipe, self.memory.update)
        for damage in self.memory.damages:
            memory = memory.damage(**asdict(damage))
        return memory.checked()

    def damage(self, **faults: Any) -> Self:
        """This memory on one faulty chip, as `Memory.damage` gives it."""
        return replace(self, memory=self.memory.damage(**faults))

    def to_record(self) -> Record:
        _, inner, arrays = replace(self.memory, patterns=None).to_record()
        settings: dict[str, Any] = {"memory": inner, "key_shape": self.key_shape, "value_shape": self.value_shape}
        if self.pairing:
            settings["keys"], arrays["keys"] = record_patterns(self.pairing.keys)
            settings["values"], arrays["values"] = record_patterns(self.pairing.values)
            settings["labels"] = self.pairing.labels
        return Record(self.kind, settings, arrays)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        _, settings, arrays = record
        memory = Memory.from_record(Record(Memory.kind, settings["memory"], arrays))
        shapes = restore_shape(settings["key_shape"]), restore_shape(settings["value_shape"])
        if sum(map(math.prod, shapes)) != memory.neurons:
            raise ValueError("the keys and values do not fit the neurons")
        if "keys" not in settings:
            return cls(memory, *shapes)
        keys, values = (restore_patterns(settings[side], arrays[side]) for side in ("keys", "values"))
        labels = plain_labels(settings["labels"])
        if (keys.pattern_shape, values.pattern_shape) != shapes:
            raise ValueError("the keys and values do not fit the neurons")
        pairing = Pairing.labelled(keys, labels) if labels else Pairing(keys, values)
        if not np.array_equal(pairing.values.flat, values.flat):
            raise ValueError("the labels do not fit the values")
        return cls(replace(memory, patterns=pairing.patterns), *shapes, pairing)

    def __repr__(self) -> str:
        held = f"{counted(len(self.keys), 'pair')} of " if self.keys else ""
        values = "labels" if self.pairing and self.pairing.labels else shape_text(self.value_shape)
        rule = f"{self.recipe.rule} rule, " if self.recipe else ""
        return (
            f"<{type(self).__name__}: {held}{shape_text(self.key_shape)} to {values}, {rule}"
            f"{counted(self.levels, 'level')}, {counted(self.bits, 'bit')}>"
        )
