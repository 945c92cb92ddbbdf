"""The result of a recall: where each cue ended, and why."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from hebbit.checks import counted
from hebbit.drawing import Drawable
from hebbit.formats.writing import PathLike
from hebbit.patterns import Patterns

OUTCOMES = "stored", "inverted", "spurious", "unsettled"


class Trace(NamedTuple):
    """One cue's course: the cue with its unknown bits filled in, and then the state after each step."""

    states: np.ndarray
    energies: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Drawable):
    """For a batch each attribute has an entry a cue, and `result[i]` is one cue's. For one cue they are plain values.

    states: the final states, in the stored shape and coding.
    steps: flips for greedy updates, sweeps for the others.
    stop: "fixed point", "cycle" or "step limit".
    match: the index of the stored pattern reached, or -1.
    outcome: "stored", "inverted" (a stored pattern's negative), "spurious" (another fixed point) or "unsettled".
    nearest, distance: the closest stored pattern (if inverted, the one that was) and the bits that differ from it,
        or for real values the Euclidean distance.
    trace: a `Trace` for each cue, if asked for.
    """

    drawn_by = "sheets.draw_recall"

    states: np.ndarray
    steps: Any
    stop: Any
    match: Any
    outcome: Any
    nearest: Any
    distance: Any
    cues: Patterns = field(kw_only=True)
    patterns: Patterns | None = field(kw_only=True)
    trace: Any = field(default=None, kw_only=True)
    cue_patterns: Patterns | None = field(default=None, kw_only=True)  # the keys, if cues are not like `patterns`

    @property
    def converged(self) -> Any:
        return self.stop == "fixed point"

    @property
    def single(self) -> bool:
        return isinstance(self.stop, str)

    @property
    def labels(self) -> Any:
        """The label of the stored pattern reached, or None."""
        names = (*(self.patterns.labels if self.patterns else ()), None)
        return names[self.match] if self.single else [names[index] for index in self.match]

    def __len__(self) -> int:
        return len(self.cues)

    def __getitem__(self, index: int) -> Self:
        index = range(len(self))[index]
        if self.single:
            return self
        names = "steps", "stop", "match", "outcome", "nearest", "distance"
        parts = {name: getattr(self, name)[index].item() for name in names}
        trace = self.trace and self.trace[index]
        return replace(self, states=self.states[index], cues=self.cues[index], trace=trace, **parts)

    def one_way(self) -> Recall:
        """This recall as its pictures show it."""
        return self

    def save_gif(self, path: PathLike) -> None:
        """Animate a recall that was made with `trace=True`."""
        self.plot_with("sheets.save_gif", path=path)

    def describe(self) -> str:
        """In words, a line for each cue."""
        return "\n".join(self.sentences())

    def sentences(self) -> list[str]:
        names = self.patterns.labels if self.patterns else ()
        if self.patterns and not self.patterns.named:
            names = tuple(f"pattern {name}" for name in names)
        columns = self.outcome, self.stop, self.steps, self.nearest, self.distance
        return [_sentence(names, *row) for row in zip(*map(np.atleast_1d, columns), strict=True)]

    def __repr__(self) -> str:
        if self.single:
            return f"<Recall: {self.describe()}>"
        kinds = [f"{count:,} {kind}" for kind in OUTCOMES if (count := np.count_nonzero(self.outcome == kind))]
        return f"<Recall of {counted(len(self), 'cue')}: {', '.join(kinds)}>"


def _sentence(names: tuple[str, ...], outcome: str, stop: str, steps: int, nearest: int, distance: int) -> str:
    after = f"after {counted(steps, 'step')}"
    if not names:
        return f"{'the' if stop == 'step limit' else 'a'} {stop} {after}"
    away = f"{f'{distance:.3g}' if isinstance(distance, float) else counted(distance, 'bit')} from {names[nearest]}"
    place = {"stored": names[nearest], "inverted": f"{names[nearest]} inverted"}.get(outcome)
    if stop == "fixed point":
        return f"{place or f'a spurious state {away},'} {after}"
    return f"{place or away}, {'in a cycle' if stop == 'cycle' else 'at the step limit'} {after}"
