"""`linear`: the linear distributed associative memory, one real matrix from keys to values."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbit import checks
from hebbit.checks import counted
from hebbit.formats.records import Record
from hebbit.memories.diagnosis import name_some
from hebbit.memories.kind import Kind
from hebbit.memories.pairing import copies_of, same_count
from hebbit.memories.recall import Recall
from hebbit.memories.records import record_patterns, restore_patterns
from hebbit.patterns import Patterns, as_patterns, shape_text
from hebbit.quantizers import Quantizer
from hebbit.rules.linear import RULES, Factors, orthonormalise, rank_of, unit_rows

_EXACT = 1e-6  # crosstalk below this share of the values' size is rounding


def linear(
    keys: ArrayLike,
    values: ArrayLike | None = None,
    *,
    rule: str = "least-squares",
    levels: int | None = None,
    quantizer: str | None = None,
) -> LinearMemory:
    """A matrix that maps each key to its value, or without values to itself. Warns if it cannot for all.

    values: a pattern or a number for each key.
    rule: "least-squares", "gram-schmidt" or "correlation" (outer products with keys of unit length).
    levels, quantizer: round the weights as `store` does, at the scale that fits them best.
    """
    cues = as_patterns(keys, "keys", binary=False).replace(single=False)
    return LinearMemory.learn(cues, _as_values(values, len(cues)), rule, levels, quantizer).checked()


def _as_values(values: Any, count: int, shape: tuple[int, ...] | None = None) -> Patterns | None:
    if values is None:
        return None
    given = as_patterns(np.atleast_1d(values) if np.isscalar(values) else values, "values", binary=False)
    if shape == () or (shape is None and given.single and given.shape == (count,) and count > 1):
        given = Patterns.from_flat(given.flat.reshape(-1, 1), (), given.coding)
    elif shape is not None:
        given = as_patterns(values, "values", shape=shape, binary=False)
    same_count(count, len(given))
    return given.replace(single=False)


def _quantize(matrix: np.ndarray, levels: int, name: str | None) -> tuple[np.ndarray, float]:
    """Integer weights, and the scale at which they are nearest to these."""
    largest = np.abs(matrix).max() or 1.0
    matrix = matrix / largest
    sigma = float(np.sqrt(np.mean(matrix**2))) or 1.0
    ties = np.random.default_rng(0).choice(np.array([-1, 1], np.int8), matrix.shape)
    integers = Quantizer.named(name, levels, 1 / sigma).apply(matrix, sigma, ties)
    reals = integers.astype(float)
    return integers, float(largest * np.vdot(reals, matrix) / (np.vdot(reals, reals) or 1))


class Reading(Recall):
    """A linear memory's answers as `states`, each with the stored value that is `nearest`."""

    def sentences(self) -> list[str]:
        assert self.patterns is not None
        names = self.patterns.labels if self.patterns.named else [f"value {name}" for name in self.patterns.labels]
        return [
            names[nearest] if match >= 0 else f"nearest to {names[nearest]}, at a distance of {distance:.3g}"
            for match, nearest, distance in zip(
                *map(np.atleast_1d, (self.match, self.nearest, self.distance)), strict=True
            )
        ]


@dataclass(frozen=True, eq=False, repr=False)
class LinearMemory(Kind):
    """A key's answer is scale * weights @ key. The correlation rule first scales the key to unit length."""

    kind: ClassVar[str] = "linear"
    drawn_by = "kinds.draw_linear"

    keys: Patterns
    values: Patterns  # the keys themselves, if it is auto-associative
    factors: Factors  # their product is the transposed weights; two thin ones if that is smaller
    scale: float
    rule: str
    levels: int | None
    quantizer: str | None

    @classmethod
    def learn(
        cls, keys: Patterns, values: Patterns | None, rule: str, levels: int | None, quantizer: str | None
    ) -> Self:
        """As `linear`, without its warning."""
        solve, values, scale = RULES[checks.choice("rule", rule, RULES)], keys if values is None else values, 1.0
        if levels is not None:
            Quantizer.named(quantizer, levels)
            levels, cells = int(levels), keys.neurons * values.neurons
            checks.fits_in_memory(40 * cells, f"{cells:,} weights", "Use smaller patterns, or leave out levels=.")
        elif quantizer is not None:
            raise ValueError(f"quantizer={quantizer!r} needs a number of levels, such as levels=4.")
        factors = left, right = solve(keys.flat, values.flat.astype(float))
        if levels is not None:
            integers, scale = _quantize(left @ right, levels, quantizer)
            factors = (integers,)
        elif left.size + right.size >= keys.neurons * values.neurons or not left.size:
            factors = (left @ right,)
        return cls(keys, values, tuple(map(np.ascontiguousarray, factors)), scale, rule, levels, quantizer)

    @property
    def auto_associative(self) -> bool:
        return self.values is self.keys

    @cached_property
    def weights(self) -> np.ndarray:
        """(value size, key size); integers if quantized. Read-only."""
        checks.fits_in_memory(8 * self.keys.neurons * self.values.neurons, "The weights", "`factors` is smaller.")
        return _frozen(functools.reduce(np.matmul, self.factors).T)

    @property
    def bits(self) -> int:
        """Of the whole matrix: ceil(log2(levels)) a weight, or 64."""
        return self.keys.neurons * self.values.neurons * ((self.levels - 1).bit_length() if self.levels else 64)

    @cached_property
    def rank(self) -> int:
        """How many keys are linearly independent, and so how many pairs of any values can be held exactly."""
        return rank_of(self.keys.flat)

    @cached_property
    def dependent(self) -> np.ndarray:
        """The indices of the keys that are combinations of earlier ones."""
        return _frozen(np.setdiff1d(np.arange(len(self.keys)), orthonormalise(self.keys.flat)[1]))

    @cached_property
    def crosstalk(self) -> np.ndarray:
        """For each stored key, its answer less its value."""
        return _frozen(self.recall(self.keys) - np.asarray(self.values))

    @cached_property
    def _tolerance(self) -> float:
        return _EXACT * float(np.abs(self.values.flat).max())

    @cached_property
    def stable(self) -> np.ndarray:
        """Which keys give their value: to rounding or, if quantized, more nearly than they give any other."""
        if self.levels is None:
            return _frozen(np.abs(self.crosstalk).reshape(len(self.keys), -1).max(axis=1) <= self._tolerance)
        return _frozen(self.identify(self.keys).nearest == copies_of(self.values.flat))

    @cached_property
    def problem(self) -> str | None:
        if not len(lost := np.flatnonzero(~self.stable)):
            return None
        count, size = len(self.keys), np.linalg.norm(self.crosstalk) / (np.linalg.norm(self.values.flat) or 1)
        if self.rank < count:
            why = (
                f"The keys are linearly dependent: their rank is {self.rank:,}, and earlier keys combine to give "
                f"{name_some(self.keys, self.dependent) or 'others'}. Store fewer pairs or longer keys."
            )
        elif self.rule == "correlation":
            why = "The cause is that the keys are not orthogonal. Use rule='least-squares', the default."
        elif self.levels:
            why = f"The cause is too few levels ({self.levels}). Use more."
        else:
            why = "The cause is that the keys are nearly dependent. Store fewer pairs or longer keys."
        verb = "does not give its value" if len(lost) == 1 else "do not give their values"
        return (
            f"{len(lost):,} of {counted(count, 'key')} {verb} ({name_some(self.keys, lost)}): "
            f"the crosstalk is {100 * size:.3g}% of the values' size. {why}"
        )

    @cached_property
    def _real_factors(self) -> Factors:
        return self.factors if self.levels is None else (self.factors[0] * self.scale,)

    def recall(self, keys: ArrayLike) -> np.ndarray:
        """The answer to one key, or to each of a batch. An unknown entry (NaN) adds nothing."""
        given = as_patterns(keys, "keys", shape=self.keys.pattern_shape, unknown=True, binary=False)
        rows = np.nan_to_num(given.flat) if given.has_unknown else given.flat
        rows = unit_rows(rows)[0] if self.rule == "correlation" else rows
        answers = functools.reduce(np.matmul, self._real_factors, rows).reshape(len(rows), *self.values.pattern_shape)
        return answers[0] if given.single else answers

    @cached_property
    def _value_finder(self) -> Any:
        from hebbit.memories.dense import DenseMemory  # its kernels would slow the start of every other use

        return DenseMemory.of(self.values.replace(pattern_shape=(self.values.neurons,)))

    def identify(self, keys: ArrayLike) -> Reading:
        """The answers with the stored values nearest to them. `match` is -1 unless one is met to rounding."""
        given = as_patterns(keys, "keys", shape=self.keys.pattern_shape, unknown=True, binary=False)
        answers = self.recall(given.replace(single=False))
        found = self._value_finder.recall(answers.reshape(len(given), self.values.neurons), max_steps=0)
        met = found.distance <= self._tolerance * math.sqrt(self.values.neurons)
        result = Reading(
            answers,
            np.ones(len(given), np.int64),
            np.full(len(given), "fixed point"),
            np.where(met, found.nearest, -1),
            np.where(met, "stored", "spurious"),
            found.nearest,
            found.distance,
            cues=given,
            patterns=self.values,
            cue_patterns=self.keys,
        )
        return result[0] if given.single else result

    def add(self, keys: ArrayLike, values: ArrayLike | None = None) -> Self:
        """A memory that also holds these: the one that storing all at once would give."""
        if values is None and not self.auto_associative:
            raise ValueError("This memory maps keys to values, so each new key needs a value.")
        more = as_patterns(keys, "keys", shape=self.keys.pattern_shape, binary=False)
        answers = _as_values(values, len(more), self.values.pattern_shape)
        every_value = None if answers is None else self.values.joined(answers)
        return self.learn(self.keys.joined(more), every_value, self.rule, self.levels, self.quantizer).checked()

    def to_record(self) -> Record:
        settings = {name: getattr(self, name) for name in ("scale", "rule", "levels", "quantizer")}
        arrays = {f"factor{place}": factor for place, factor in enumerate(self.factors)}
        for side in ("keys",) if self.auto_associative else ("keys", "values"):
            settings[side], arrays[side] = record_patterns(getattr(self, side))
        return Record(self.kind, settings, arrays)

    @classmethod
    def from_record(cls, record: Record) -> Self:
        _, settings, arrays = record
        sides = [
            restore_patterns(settings[name], arrays[name], False) for name in ("keys", "values") if name in settings
        ]
        keys, values = (sides * 2)[:2]
        same_count(len(keys), len(values))
        factors = (arrays["factor0"], arrays["factor1"]) if "factor1" in arrays else (arrays["factor0"],)
        inner = factors[0].shape[1:] * 2 * (len(factors) - 1)
        if sum((factor.shape for factor in factors), ()) != (keys.neurons, *inner, values.neurons) or any(
            factor.ndim != 2 or not np.isfinite(factor).all() for factor in factors
        ):
            raise ValueError("the weights do not fit the keys and values")
        levels = settings["levels"] and checks.whole("levels", settings["levels"], 2)
        scale, rule = checks.number("scale", settings["scale"]), checks.choice("rule", settings["rule"], RULES)
        return cls(keys, values, factors, scale, rule, levels, settings["quantizer"])

    def __repr__(self) -> str:
        keys, values = (shape_text(side.pattern_shape or (1,)) for side in (self.keys, self.values))
        held = f"{counted(len(self.keys), 'pair')} of {keys} to {values}"
        if self.auto_associative:
            held = f"{counted(len(self.keys), 'pattern')} of {keys}"
        levels = f", {counted(self.levels, 'level')}" if self.levels else ""
        return f"<LinearMemory: {held}, {self.rule} rule, rank {self.rank:,}{levels}>"


def _frozen(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
