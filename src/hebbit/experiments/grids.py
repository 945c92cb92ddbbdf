"""From options that each take one value, several or a range, to the experiments of a sweep."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from hebbit.experiments.trials import Experiment
from hebbit.theory.case import Case

MOST_CASES = 100_000
_NAMES = "quantizer", "rule", "update"


def values_of(name: str, given: Any) -> list[Any]:
    """One value, an iterable, or text such as "2,4,none" or "5:40:5", whose ranges include their end."""
    if isinstance(given, str):
        pieces: Iterable[Any] = (value for piece in given.split(",") for value in _parse(name, piece.strip()))
    else:
        pieces = given if isinstance(given, Iterable) and getattr(given, "shape", None) != () else [given]
    values = list(itertools.islice(pieces, MOST_CASES + 1))
    if not values:
        raise ValueError(f"{name} must have at least one value, but is {given!r}.")
    return [value.item() if hasattr(value, "item") and not value.ndim else value for value in values]


def _parse(name: str, text: str) -> Iterable[Any]:
    if name in _NAMES:
        return [text]
    if text.lower() == "none":
        return [None]
    try:
        numbers = [Decimal(part) for part in text.split(":")]  # so that 0:0.3:0.1 ends on 0.3
    except InvalidOperation:
        numbers = []
    if not 1 <= len(numbers) <= 3 or not all(number.is_finite() and abs(number) < 1e18 for number in numbers):
        raise ValueError(f"{name} must be numbers or ranges, such as 8, 2,4,8, 5:40 or 5:40:5, but has {text!r}.")
    start, stop, step = [*(numbers * 2 if len(numbers) == 1 else numbers), Decimal(1)][:3]
    if step <= 0 or stop < start:
        raise ValueError(f"A range of {name} must rise, as in 5:40 or 5:40:5, but is {text!r}.")
    kind = float if any(number % 1 for number in numbers) else int
    return (kind(start + index * step) for index in range(int((stop - start) / step) + 1))


def experiments_of(options: Mapping[str, Any], seed: int) -> list[Experiment]:
    """Every combination once, with the load changing fastest."""
    axes: dict[str, Sequence[Any]] = {name: values_of(name, given) for name, given in options.items()}
    axes["patterns"] = axes.pop("patterns")
    if math.prod(map(len, axes.values())) > MOST_CASES:
        raise ValueError(f"A sweep has at most {MOST_CASES:,} cases. Use fewer values or wider steps.")
    some_levels, only_robust = any(axes["levels"]), set(map(str, axes["rule"])) == {"robust"}
    experiments = []
    for values in itertools.product(*axes.values()):
        setting = dict(zip(axes, values, strict=True))
        # In a grid, a quantizer applies to those of the cases that can have one.
        if setting["quantizer"] == "none":
            setting["levels"] = None
        if (some_levels and setting["levels"] is None) or (setting["rule"] == "robust" and not only_robust):
            setting["quantizer"] = None
        update = setting.pop("update")
        experiments.append(Experiment(Case(**setting), update, seed))
    return list(dict.fromkeys(experiments))
