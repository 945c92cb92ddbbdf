"""`associate`: a memory of keys and their values."""

from typing import Any

from numpy.typing import ArrayLike

from hebbit.memories.pair_memory import PairMemory
from hebbit.memories.pairing import Pairing
from hebbit.rules.recipe import Recipe

__all__ = ["PairMemory", "associate"]


def associate(
    keys: ArrayLike, values: Any, *, pair_by: str | None = "order", update: str = "greedy", **options: Any
) -> PairMemory:
    """A memory that gives each key's value, and each value's key."""
    return PairMemory.learn(Pairing.of(keys, values, pair_by), Recipe(**options), update).checked()
