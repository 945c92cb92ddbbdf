"""How the online rules go through their data, and when they stop."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hebbit import checks, progress

_WORK_BETWEEN_INTERRUPTS = 200_000_000  # multiplications
_ROWS_TO_JUDGE_BY = 1000


def pieces(count: int, work_each: int, multiple: int = 1, most: int | None = None) -> Iterator[slice]:
    """Cut work that must run in order into short calls, as Python sees Ctrl-C only between them."""
    size = most or max(1, _WORK_BETWEEN_INTERRUPTS // (max(work_each, 100) * multiple)) * multiple
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def rounds(count: int, epochs: int, rng: np.random.Generator | None) -> Iterator[np.ndarray]:
    """Row numbers, as epochs by `count`, shuffled by `rng` if there is one.

    A round is one epoch, or of little data enough epochs for their loss to show a trend.
    """
    together = -(-_ROWS_TO_JUDGE_BY // count)
    with progress.track("Learning", epochs) as advance:
        for done in range(0, epochs, together):
            order = np.arange(count)[None]
            if together > 1:
                order = order.repeat(min(together, epochs - done), axis=0)
            yield order if rng is None else rng.permuted(order, axis=1, out=order)
            advance(len(order))


def epoch_limit(max_iter: int | None, count: int, epochs: int, rows: int) -> int:
    """`max_iter`, or by default so many `epochs`, and of little data enough to show so many `rows`."""
    return max(epochs, rows // count) if max_iter is None else checks.whole("max_iter", max_iter, 1)


@dataclass
class Plateau:
    """Tells when `patience` rounds in a row have not lowered the best loss by the share `tol`."""

    tol: float | None
    patience: int
    best: float = np.inf
    waited: int = 0

    def __post_init__(self) -> None:
        checks.whole("n_iter_no_change", self.patience, 1)
        if self.tol is not None:
            checks.share("tol", self.tol)

    def reached(self, loss: float) -> bool:
        if self.tol is None:
            return False
        self.waited = 0 if loss < self.best * (1 - self.tol) else self.waited % self.patience + 1
        self.best = min(self.best, loss)
        return self.waited == self.patience
