"""`dense`: the dense (modern Hopfield) memory, whose energy has a steep well at each pattern."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hebbit import checks, progress
from hebbit.checks import counted
from hebbit.formats.records import Record
from hebbit.kernels.threads import spread
from hebbit.memories.descent import Descent
from hebbit.memories.diagnosis import name_some
from hebbit.memories.kind import Kind
from hebbit.memories.landscapes import Landscape, RealLandscape, SignLandscape
from hebbit.memories.packed import PackedPatterns
from hebbit.memories.recall import Recall, Trace
from hebbit.memories.records import record_patterns, restore_patterns
from hebbit.patterns import REALS, Patterns, as_patterns, decode, shape_text


def dense(
    patterns: ArrayLike, *, temperature: float | None = None, degree: int | None = None, binary: bool | None = None
) -> DenseMemory:
    """A memory that moves a cue to a weighted mean of the patterns until it settles. Warns if some blend.

    temperature: of the exponential energy, in units of squared distance. The default is low enough that every
        pattern finds itself, and a high one blends them.
    degree: use the polynomial energy of this degree instead.
    binary: whether states are signs. By default they are if the patterns are coded -1/+1, 0/1 or bool.
    """
    return DenseMemory.of(_gate(patterns, binary), temperature, degree).checked()


def _gate(patterns: ArrayLike, binary: bool | None) -> Patterns:
    if binary is None and isinstance(patterns, Patterns):
        binary = patterns.coding != REALS
    if binary is None:
        try:
            return as_patterns(patterns)
        except ValueError:  # if they are no real patterns either, that gate says why
            binary = False
    return as_patterns(patterns, binary=bool(binary))


@dataclass(frozen=True, eq=False, repr=False)
class DenseMemory(Kind):
    """The patterns are the weights: binary ones are held a bit each."""

    kind: ClassVar[str] = "dense"
    drawn_by = "kinds.draw_dense"

    patterns: Patterns
    given_temperature: float | None = None
    degree: int | None = None

    def __post_init__(self) -> None:
        if self.given_temperature is not None:
            if self.degree is not None:
                raise ValueError(
                    "Give temperature= for the exponential energy or degree= for the polynomial, not both."
                )
            if checks.number("temperature", self.given_temperature) == 0:
                raise ValueError("temperature must be above 0. Leave it out for one at which no patterns blend.")
            vars(self)["given_temperature"] = float(self.given_temperature)
        if self.degree is not None:
            vars(self)["degree"] = checks.whole("degree", self.degree, 2, 10**9)

    @classmethod
    def of(cls, patterns: Patterns, temperature: float | None = None, degree: int | None = None) -> Self:
        """As `dense`, without its warning."""
        patterns = patterns.replace(single=False)
        return cls(patterns if patterns.coding == REALS else PackedPatterns.of(patterns), temperature, degree)

    @cached_property
    def _landscape(self) -> Landscape:
        stored, energy = self.patterns, (self.given_temperature, self.degree)
        if isinstance(stored, PackedPatterns):
            return SignLandscape(stored.planes, len(stored), stored.neurons, *energy)
        return RealLandscape(stored.flat, *energy)

    @property
    def binary(self) -> bool:
        return self.patterns.coding != REALS

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one pattern."""
        return self.patterns.pattern_shape

    @property
    def temperature(self) -> float | None:
        """As given, or as chosen. None for the polynomial energy."""
        return self._landscape.energy.temperature

    @property
    def radius(self) -> float | None:
        """The half squared distance at which a pattern's pull ends under the polynomial energy."""
        return self._landscape.energy.radius if self.degree else None

    @property
    def bits(self) -> int:
        return len(self.patterns) * self.patterns.neurons * (1 if self.binary else 8 * self.patterns.flat.itemsize)

    def _each_batch(self, count: int, job: Callable[[slice], object], label: str) -> None:
        land = self._landscape
        if isinstance(land, SignLandscape):
            return spread(
                lambda start, stop: job(slice(start, stop)), count, land.seconds, most=land.batch, label=label
            )
        with progress.track(label, count) as advance:  # in turn, as BLAS has threads of its own
            for start in range(0, count, land.batch):
                job(slice(start, stop := min(start + land.batch, count)))
                advance(stop - start)

    @cached_property
    def stable(self) -> np.ndarray:
        """Which patterns are fixed points; for real ones, which have 99% of the weight at their own place."""
        stable = np.ones(len(self.patterns), bool)

        def check(rows: slice) -> None:
            flat = self.patterns[rows].flat
            step = self._landscape.step(flat.astype(self._state_type(flat)))
            stable[rows] = ~step.moves if self.binary else step.held

        if not self._landscape.cold:
            self._each_batch(len(stable), check, "Checking")
        stable.flags.writeable = False
        return stable

    @cached_property
    def problem(self) -> str | None:
        if not len(lost := np.flatnonzero(~self.stable)):
            return None
        setting = f"degree={self.degree} is too low" if self.degree else f"temperature={self.temperature:g} is too high"
        return (
            f"{len(lost):,} of {counted(len(self.patterns), 'pattern')} {'blends' if len(lost) == 1 else 'blend'} with "
            f"others and cannot be recalled ({name_some(self.patterns, lost)}): {setting} to keep them apart. "
            "Leave it out to hold them all."
        )

    def _state_type(self, flat: np.ndarray) -> np.dtype:
        """float32 will do only for steps that end at float32 patterns."""
        if self.binary:
            return flat.dtype
        return np.result_type(flat, self.patterns.flat if self._landscape.cold else float)

    def _gate(self, values: ArrayLike, name: str) -> Patterns:
        try:
            given = as_patterns(values, name, shape=self.shape, unknown=True, binary=self.binary)
        except ValueError as error:
            as_patterns(values, name, shape=self.shape, unknown=True, binary=False)  # raises unless they are just grey
            raise ValueError(f"{error} Or store the patterns as real values, with binary=False.") from None
        if (
            given.flat.dtype == np.float64
            and len(given)
            and np.abs([np.fmax.reduce(given.flat, None), np.fmin.reduce(given.flat, None)]).max() > 1e120
        ):
            raise ValueError(f"{name} must be below 1e120 in size.")
        return given

    def _energies(self, flat: np.ndarray) -> np.ndarray:
        energies, land = np.empty(len(flat)), self._landscape

        def job(rows: slice) -> None:
            energies[rows] = land.energy.of(land.halves(flat[rows]), land.copies)

        self._each_batch(len(flat), job, "Summing energies")
        return energies

    def energy(self, states: ArrayLike) -> np.ndarray:
        """-T ln(sum of exp(-D / T)), or -(sum of max(0, 1 - D / radius) ** degree), over the patterns.

        D is half the squared distance to a pattern, over the known entries, with bits as -1/+1.
        """
        given = self._gate(states, "states")
        energies = self._energies(given.flat)
        return energies[0] if given.single else energies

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
        """Let one cue, or each of a batch, settle. NaN marks an unknown entry.

        update, seed: as `Memory.recall` takes them, but every step is "synchronous" and none is random.
        max_steps: by default 100.
        temperature: if not 0, use the exponential energy at this one instead of the memory's own.
        trace: keep every state and its energy.
        """
        checks.choice("update", update or "synchronous", ["synchronous"])
        if temperature:
            other = replace(self, given_temperature=temperature, degree=None)
            return other.recall(cues, max_steps=max_steps, trace=trace)
        given = self._gate(cues, "cues")
        descent = Descent(self._landscape, given.flat, self._state_type(given.flat), max_steps, trace)
        self._each_batch(len(given), lambda rows: descent.run(rows, given.has_unknown), "Recalling")
        states, nearest, stored = descent.states, descent.nearest, descent.held
        if not self.binary:
            stored = stored & descent.settled
        distance = np.zeros(len(given), np.int64 if self.binary else float)
        if len(away := np.flatnonzero(~descent.arrived)):
            gaps = states[away] - self.patterns[nearest[away]].flat.astype(distance.dtype)
            distance[away] = np.count_nonzero(gaps, axis=1) if self.binary else np.linalg.norm(gaps, axis=1)
        courses = [np.array(course) for course in descent.courses]
        result = Recall(
            self._decode(states),
            descent.steps,
            np.where(descent.settled, "fixed point", "step limit"),
            np.where(stored, nearest, -1),
            np.where(stored, "stored", np.where(descent.settled, "spurious", "unsettled")),
            nearest,
            distance,
            cues=given,
            patterns=self.patterns,
            trace=[Trace(self._decode(course), self._energies(course)) for course in courses] if trace else None,
        )
        return result[0] if given.single else result

    def _decode(self, flat: np.ndarray) -> np.ndarray:
        return decode(flat, self.patterns.coding).reshape(-1, *self.shape)

    def add(self, patterns: ArrayLike) -> Self:
        """A memory that also holds these: the one that storing all at once would give."""
        more = as_patterns(patterns, shape=self.shape, binary=self.binary)
        return self.of(self.patterns[:].joined(more), self.given_temperature, self.degree).checked()

    def to_record(self) -> Record:
        settings: dict[str, Any] = {"temperature": self.given_temperature, "degree": self.degree}
        settings["patterns"], array = record_patterns(self.patterns[:])
        return Record(self.kind, settings, {"patterns": array})

    @classmethod
    def from_record(cls, record: Record) -> Self:
        _, settings, arrays = record
        patterns = restore_patterns(settings["patterns"], arrays["patterns"], binary=None)
        return cls.of(patterns, settings["temperature"], settings["degree"])

    def describe_energy(self) -> str:
        return (
            f"polynomial of degree {self.degree}"
            if self.degree
            else f"exponential at temperature {self.temperature:.3g}"
        )

    def __repr__(self) -> str:
        held = counted(len(self.patterns), f"{'binary' if self.binary else 'real'} pattern")
        return f"<DenseMemory: {held} of {shape_text(self.shape)}, {self.describe_energy()}>"
