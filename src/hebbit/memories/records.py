"""Patterns as part of a memory file."""

import math
from typing import Any

import numpy as np

from hebbit import checks
from hebbit.patterns import CODINGS, Patterns
from hebbit.weights.records import unpack_signs


def record_patterns(patterns: Patterns) -> tuple[dict[str, Any], np.ndarray]:
    labels = patterns.labels if patterns.named else None
    settings: dict[str, Any] = {"shape": patterns.pattern_shape, "coding": patterns.coding, "labels": labels}
    settings["preparation"] = dict(patterns.preparation)
    return settings, np.packbits(patterns.flat > 0, axis=1, bitorder="little")


def restore_patterns(settings: dict[str, Any], array: np.ndarray) -> Patterns:
    shape = restore_shape(settings["shape"])
    coding = checks.choice("the coding", settings["coding"], CODINGS[:3])
    bare = Patterns.from_flat(unpack_signs(array, math.prod(shape)), shape, coding)
    return Patterns(bare, settings["labels"]).replace(preparation=dict(settings["preparation"]))


def restore_shape(sides: list[int]) -> tuple[int, ...]:
    return tuple(checks.whole("a side of the patterns", side, 1) for side in sides)
