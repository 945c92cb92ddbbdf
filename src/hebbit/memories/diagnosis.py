"""Why a memory does not hold its patterns, and what would help."""

import math
import sys
import warnings
from pathlib import Path

import numpy as np

from hebbit.checks import counted
from hebbit.patterns import Patterns
from hebbit.rules.annealing import USEFUL_LEVELS
from hebbit.rules.damage import Damage
from hebbit.rules.recipe import RULES, Recipe
from hebbit.weights.hebbian import Hebbian
from hebbit.weights.network import Network

_NAMED = 5
_SAMPLE = 32  # patterns compared with each other to measure their overlap
# Random patterns a neuron that the robust rule makes fixed points, measured at 256 neurons.
_ROBUST_LOAD = 0.75


class StorageWarning(UserWarning):
    """A memory cannot hold all that it was given."""


def warn(message: str) -> None:
    """Raise a `StorageWarning` at the caller's line outside hebbit."""
    package, frame, level = str(Path(__file__).parents[1]), sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, StorageWarning, stacklevel=level)


def name_some(patterns: Patterns, indices: np.ndarray) -> str:
    labels = patterns.labels
    return ", ".join(labels[index] for index in indices[:_NAMED]) + (", ..." if len(indices) > _NAMED else "")


def diagnose(
    patterns: Patterns, recipe: Recipe, network: Network, stable: np.ndarray, damages: tuple[Damage, ...]
) -> str | None:
    """The warning that this memory deserves, if any."""
    lost = np.flatnonzero(~stable)
    if len(lost):
        verb = "is not a fixed point" if len(lost) == 1 else "are not fixed points"
        cause, remedy = _missing_cells(recipe, damages) or _cause_and_remedy(patterns.flat, recipe, lost)
        return (
            f"{len(lost):,} of {counted(len(patterns), 'pattern')} {verb} and cannot be recalled "
            f"({name_some(patterns, lost)}). {cause} {remedy}"
        )
    if not network.bias.any() and not network.fields(patterns.flat[:1]).any():
        flipped = patterns.flat[:1] * np.random.default_rng(0).choice(np.array([-1, 1], np.int8), (8, patterns.neurons))
        if not network.fields(flipped).any():
            remedy = "the default quantizer" if recipe.quantizer == "linear" else "fewer patterns or the default rule"
            return f"The weights are 0, so every state is a fixed point and no cue is mended. Use {remedy}."
    return None


def _missing_cells(recipe: Recipe, damages: tuple[Damage, ...]) -> tuple[str, str] | None:
    if damages:
        faults = "; ".join(damage.describe() for damage in damages)
        return f"The memory has faults ({faults}).", "If they are known, store learns around them with stuck=."
    if recipe.stuck is not None:
        cause = f"The fault map fixes {np.mean(~np.isnan(recipe.stuck)):.0%} of the cells."
        return cause, "Store fewer patterns." if recipe.rule == "robust" else "Only rule='robust' learns around it."
    if recipe.keep is not None and recipe.keep < 1 and recipe.rule == "robust":
        return f"The cause is load: keep={recipe.keep:g} leaves too few connections.", "Keep more, or use more levels."
    return None


def _overlap(signs: np.ndarray) -> float | None:
    """The mean size of the overlap between patterns, if it is well above that of random ones."""
    sample = signs[:: -(-len(signs) // _SAMPLE)].astype(np.float32)
    count, neurons = sample.shape
    overlap = float(np.abs(sample @ sample.T).sum() / neurons - count) / max(1, count * (count - 1))
    return overlap if overlap > min(0.4, 1.6 / math.sqrt(neurons)) else None


def _cause_and_remedy(signs: np.ndarray, recipe: Recipe, lost: np.ndarray) -> tuple[str, str]:
    count, neurons = signs.shape
    varying = int(np.count_nonzero(signs.min(axis=0) != signs.max(axis=0)))
    robust_would_hold = count <= max(4, _ROBUST_LOAD * varying)
    overlap = _overlap(signs)
    alike = overlap and f"The cause is overlap: on average two patterns share {(1 + overlap) / 2:.0%} of their bits."
    load = f"The cause is load: {counted(count, 'pattern')} are too many for {neurons:,} neurons under this rule."
    coarse = f"The cause is too few levels ({recipe.levels})."
    if recipe.rule == "robust" and recipe.order > 1:
        return alike or load, "Keep more triples with keep=, or remove patterns that differ in only a bit or two."
    if recipe.rule == "robust":
        if robust_would_hold and (recipe.levels or USEFUL_LEVELS) < USEFUL_LEVELS:
            return coarse, f"Use more, up to levels={USEFUL_LEVELS}."
        cause = alike if alike and robust_would_hold else load
    else:
        if recipe.keep is not None and recipe.keep < 1:
            load, coarse = (f"{text} Only keep={recipe.keep:g} of the connections exist." for text in (load, coarse))
        if recipe.rule == "hebb" and recipe.levels:
            exact = Network((Hebbian(signs, recipe.order),), np.zeros(neurons, np.int64))
            only_levels = bool(exact.fixed_points(signs[lost[:_SAMPLE]]).all())
        else:
            only_levels = bool(recipe.levels) and (recipe.rule == "projection" or (not overlap and 4 * count < neurons))
        if only_levels and robust_would_hold:
            return coarse, "Use more levels, or rule='robust', which learns on the levels themselves."
        if only_levels:
            return coarse, "Use more levels."
        cause = alike or load
        if robust_would_hold:
            return cause, "Use rule='robust', the default, which holds more and copes with overlap."
    higher = recipe.order + 1
    rule = next(rule for rule, highest in RULES.items() if highest >= higher or rule == "hebb")
    return cause, f"Store fewer or larger patterns, or use rule={rule!r} with order={higher}."
