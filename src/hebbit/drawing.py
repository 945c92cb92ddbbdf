"""How a value draws itself: the one place where a lower floor reaches up to `plots`."""

from __future__ import annotations

import importlib
import io
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Drawable:
    """A value with a picture, which a notebook shows by itself."""

    drawn_by: ClassVar[str]  # "module.function" in hebbit.plots, imported on first use

    def plot(self, **options: Any) -> Figure:
        """A Matplotlib figure of this value; `.savefig(path)` saves it."""
        return self.plot_with(self.drawn_by, **options)

    def plot_with(self, name: str, **options: Any) -> Any:
        module, function = name.rsplit(".", 1)
        return getattr(importlib.import_module(f"hebbit.plots.{module}"), function)(self, **options)

    def _repr_png_(self) -> bytes:
        picture = io.BytesIO()
        self.plot().savefig(picture, format="png")
        return picture.getvalue()
