"""From a recipe to its rule."""

import numpy as np

from hebbit.checks import counted
from hebbit.rules import hebb, robust, rounded
from hebbit.rules.recipe import Learned, Recipe
from hebbit.weights.cells import from_tensor
from hebbit.weights.network import Network

_LEARNERS = {"robust": robust.learn, "hebb": hebb.learn, "storkey": rounded.learn, "projection": rounded.learn}


def learn(signs: np.ndarray, recipe: Recipe) -> Learned:
    """Weights for rows of int8 signs."""
    neurons = signs.shape[1]
    if neurons <= recipe.order:
        raise ValueError(
            f"A memory of order {recipe.order} needs patterns of at least {recipe.order + 1} bits, "
            f"but these have {counted(neurons, 'bit')}."
        )
    if recipe.stuck is not None and len(recipe.stuck) != neurons:
        raise ValueError(f"stuck is for {len(recipe.stuck):,} neurons, but the patterns have {neurons:,} bits.")
    network, cost = _LEARNERS[recipe.rule](signs, recipe)
    if recipe.stuck is None or recipe.rule == "robust":
        return Learned(network, cost)
    # The other rules cannot learn around faults, but the chip has them all the same.
    tensor = np.where(np.isnan(recipe.stuck), network.weights[0].tensor(), recipe.stuck).astype(np.int32)
    weights = from_tensor(tensor)
    cells = cost.cells * (1 if weights.symmetric else recipe.order + 1)
    return Learned(Network((weights,), network.bias), cost._replace(cells=cells))
