"""The course of a dense memory's recall."""

import numpy as np

from hebbit import checks
from hebbit.kernels.threads import halt_flag
from hebbit.memories.landscapes import Landscape

_STEP_LIMIT = 100


class Descent:
    """Cues on their way down a landscape. Batches may run side by side."""

    def __init__(
        self, landscape: Landscape, cues: np.ndarray, dtype: np.dtype, max_steps: int | None, trace: bool
    ) -> None:
        self.landscape, self.cues, self.states = landscape, cues, np.empty(cues.shape, dtype)
        self.limit = _STEP_LIMIT if max_steps is None else checks.whole("max_steps", max_steps)
        self.steps, self.nearest = np.zeros((2, len(cues)), np.int64)
        self.settled, self.held, self.arrived = np.zeros((3, len(cues)), bool)
        self.courses: list[list[np.ndarray]] = [[] for _ in cues] if trace else []

    def run(self, rows: slice, filling: bool) -> None:
        """With `filling`, the first update sets only the unknown entries and counts as no step."""
        live, old, halt = np.arange(rows.start, rows.stop), self.states[rows], halt_flag()
        old[:] = self.cues[rows]
        while len(live) and not halt[0]:
            new, self.nearest[live], sole, moves, self.held[live] = self.landscape.step(old)
            if filling:
                np.copyto(old, new, where=old == 0 if old.dtype == np.int8 else np.isnan(old))
                moves = (new != old).any(axis=1)
            elif self.courses:
                for cue, state in zip(live, old, strict=True):
                    self.courses[cue].append(state.copy())
            may_move = self.steps[live] < self.limit
            # A step onto a pattern that is certain to be a fixed point needs no check after it.
            arrives = sole & (may_move | ~moves) & (self.landscape.cold and not self.courses)
            stepping = moves & (arrives if filling else may_move)
            self.steps[live] += stepping
            self.settled[live], self.arrived[live] = ~moves | arrives, arrives
            self.held[live] |= arrives
            if stepping.all():
                self.states[live] = new
            else:
                self.states[live[stepping]] = new[stepping]
            live = live[~arrives & (stepping | filling)]
            old, filling = self.states[live], False
