"""`associate`: a memory of keys and their values."""

from typing import Any

from numpy.typing import ArrayLike

from hebbit.memories.bam import BAM
from hebbit.memories.pair_memory import PairMemory
from hebbit.memories.pairing import Pairing
from hebbit.rules.bipartite import whole_fault_map
from hebbit.rules.recipe import Recipe

__all__ = ["PairMemory", "associate"]


def associate(
    keys: ArrayLike,
    values: Any,
    *,
    bipartite: bool = False,
    pair_by: str | None = "order",
    rule: str | None = None,
    order: int = 1,
    levels: int | None = None,
    quantizer: str | None = None,
    keep: float | None = None,
    select: str | None = None,
    stuck: ArrayLike | None = None,
    update: str | None = None,
    seed: int = 0,
) -> PairMemory:
    """A memory that gives each key's value, and each value's key. Warns if it cannot hold them all.

    values: patterns, or a plain label (text or a number) for each key.
    bipartite: Kosko's BAM, whose only weights join key and value, and whose two layers update in turn.
    pair_by: "order", or "name" to go by the patterns' labels. None goes by name if the two sides share any.
    The other options are `store`'s, but for a BAM the default rule is "hebb" and the default update "sequential".
    """
    pairing = Pairing.of(keys, values, pair_by)
    if bipartite and stuck is not None:
        stuck = whole_fault_map(stuck, (pairing.keys.neurons, pairing.values.neurons))
    kind, usual_rule, usual_update = (BAM, "hebb", "sequential") if bipartite else (PairMemory, "robust", "greedy")
    recipe = Recipe(usual_rule if rule is None else rule, order, levels, quantizer, seed, keep, select, stuck)
    return kind.learn(pairing, recipe, usual_update if update is None else update).checked()
