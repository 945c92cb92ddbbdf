"""The clock of a search."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from numba.core import event

from hebbit import checks


class Budget:
    """`seconds` of wall time from now; None is no limit."""

    def __init__(self, seconds: float | None) -> None:
        self.limited = seconds is not None
        self.seconds = math.inf if seconds is None else checks.number("seconds", seconds)
        if self.seconds == 0:
            raise ValueError("seconds must be more than 0.")
        self.start = time.perf_counter()
        self.end = self.start + self.seconds

    def used(self) -> float:
        return time.perf_counter() - self.start

    @contextmanager
    def sparing_compilation(self) -> Iterator[None]:
        """Kernels that compile or load in this block may take half of the time left; any more is added to it."""
        with event.install_timer("numba:compiler_lock", self._spare):
            yield

    def _spare(self, seconds: float) -> None:
        left = max(0.0, self.end - time.perf_counter() + seconds)
        self.end += max(0.0, seconds - left / 2)
