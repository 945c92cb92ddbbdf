"""Patterns as part of a memory file."""

import math
from typing import Any

import numpy as np

from hebbit import checks
from hebbit.patterns import CODINGS, REALS, Patterns, as_patterns
from hebbit.weights.records import unpack_signs


def record_patterns(patterns: Patterns) -> tuple[dict[str, Any], np.ndarray]:
    labels = patterns.labels if patterns.named else None
    settings: dict[str, Any] = {"shape": patterns.pattern_shape, "coding": patterns.coding, "labels": labels}
    settings["preparation"] = dict(patterns.preparation)
    if patterns.coding == REALS:
        return settings, patterns.flat
    return settings, np.packbits(patterns.flat > 0, axis=1, bitorder="little")


def restore_patterns(settings: dict[str, Any], array: np.ndarray, binary: bool | None = True) -> Patterns:
    """`binary` says which patterns will do; None is any."""
    shape = restore_shape(settings["shape"])
    coding = checks.choice("the coding", settings["coding"], {True: CODINGS[:3], False: [REALS], None: CODINGS}[binary])
    if coding != REALS:
        flat = unpack_signs(array, math.prod(shape))
    elif array.shape[1:] == (math.prod(shape),):
        flat = as_patterns(array, binary=False).flat
    else:
        raise ValueError("the patterns do not fit their shape")
    bare = Patterns.from_flat(flat, shape, coding)
    return Patterns(bare, settings["labels"], binary=coding != REALS).replace(preparation=dict(settings["preparation"]))


def restore_shape(sides: list[int]) -> tuple[int, ...]:
    return tuple(checks.whole("a side of the patterns", side, 1) for side in sides)
