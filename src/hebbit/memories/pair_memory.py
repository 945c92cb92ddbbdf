"""`PairMemory`: a recurrent memory on key and value together, recalled from either side."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbit.checks import counted
from hebbit.drawing import Drawable
from hebbit.formats.records import Record, write_record
from hebbit.formats.writing import PathLike
from hebbit.memories.diagnosis import name_some, warn
from hebbit.memories.memory import Memory
from hebbit.memories.pairing import Pairing, plain_labels, same_count
from hebbit.memories.recall import Recall
from hebbit.memories.records import record_patterns, restore_patterns, restore_shape
from hebbit.patterns import SIGNS, Patterns, as_patterns, decode, shape_text
from hebbit.rules.recipe import Recipe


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


@dataclass(frozen=True, eq=False, repr=False)
class PairMemory(Drawable):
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
        return cls(Memory.learn(pairing.patterns, recipe, update), *shapes, pairing)

    @property
    def keys(self) -> Patterns | None:
        return self.pairing.keys if self.pairing else None

    @property
    def values(self) -> Patterns | None:
        """For plain labels, their codes."""
        return self.pairing.values if self.pairing else None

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
        """If the memory cannot hold its pairs, or a key does not lead to its value: why, and what would help."""
        if self.pairing is None or self.memory.problem:
            return self.memory.problem
        remedy = "more levels, fewer pairs or another seed" if self.levels < 16 else "fewer pairs or another seed"
        return self._lost(
            f"The pairs are fixed points, but the keys are too short or too alike. Use {remedy}, or order=2."
        )

    def _lost(self, why: str) -> str | None:
        assert self.pairing is not None
        keys, values = self.pairing.keys, self.pairing.values
        lost = np.flatnonzero((self.recall(keys).states[:, self.key_size :] != values.flat).any(axis=1))
        if not len(lost):
            return None
        verb = "does not recall its value" if len(lost) == 1 else "do not recall their values"
        return f"{len(lost):,} of {counted(len(keys), 'key')} {verb} ({name_some(keys, lost)}). {why}"

    def checked(self) -> Self:
        """This memory, after a warning if it has a `problem`."""
        if self.problem:
            warn(self.problem)
        return self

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
        return PairRecall(**vars(self._settle(self.cues(keys, values), **options)), source=self)

    def _settle(self, cues: Patterns, **options: Any) -> Recall:
        return self.memory.recall(cues, **options)

    def energy(self, keys: ArrayLike, values: Any) -> np.ndarray:
        return self.memory.energy(self.cues(keys, values))

    def add(self, keys: ArrayLike, values: Any) -> Self:
        """A memory that also holds these pairs: the one that storing all at once would give."""
        if self.pairing is None or self.memory.recipe is None:
            raise ValueError("This memory was made from weights, so it has no rule by which to add pairs.")
        return self.learn(self.pairing.joined(keys, values), self.memory.recipe, self.memory.update).checked()

    def save(self, path: PathLike) -> None:
        """Write a file for `hebbit.load`. A failed or interrupted write leaves an old file whole."""
        write_record(path, self.to_record())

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
        if (keys.pattern_shape, values.pattern_shape) != shapes or len(labels or keys) != len(keys):
            raise ValueError("the keys and values do not fit the neurons")
        pairing = Pairing(keys, values, tuple(labels) if labels else None)
        return cls(replace(memory, patterns=pairing.patterns), *shapes, pairing)

    def __repr__(self) -> str:
        held = f"{counted(len(self.keys), 'pair')} of " if self.keys else ""
        values = "labels" if self.pairing and self.pairing.labels else shape_text(self.value_shape)
        rule = f"{self.memory.recipe.rule} rule, " if self.memory.recipe else ""
        return (
            f"<{type(self).__name__}: {held}{shape_text(self.key_shape)} to {values}, {rule}"
            f"{counted(self.levels, 'level')}, {counted(self.bits, 'bit')}>"
        )
