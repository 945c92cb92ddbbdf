"""The one progress bar. Long work reports to it; it is drawn only inside `show_progress`."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.4
_displays: list[Progress] = []


@contextmanager
def show_progress() -> Iterator[None]:
    """Draw progress bars on standard error for the long work done inside this block."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    display = Progress(
        *columns, TimeRemainingColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)
        if display.live.is_started:
            display.stop()


def note(text: str) -> None:
    """Say why the user is waiting."""
    if _displays:
        _displays[-1].console.print(text, style="dim", markup=False, highlight=False, soft_wrap=True)


@contextmanager
def track(label: str | None, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each amount of work done. Short work never shows."""
    if label is None or not _displays:
        yield lambda amount: None
        return
    display = _displays[-1]
    task = display.add_task(label, total=total, visible=False)
    show_at = time.monotonic() + _QUIET_SECONDS

    def advance(amount: float) -> None:
        nonlocal show_at
        display.advance(task, amount)
        if time.monotonic() > show_at:
            show_at = float("inf")
            if display.console.is_interactive:
                display.update(task, visible=True)
                display.start()
            else:
                note(f"{label} ...")

    try:
        yield advance
    finally:
        display.remove_task(task)
        if display.live.is_started and not display.tasks:
            display.stop()
