"""From a recipe to its rule."""

import numpy as np

from hebbit.checks import counted
from hebbit.rules import hebb, robust, rounded
from hebbit.rules.recipe import Learned, Recipe

_LEARNERS = {"robust": robust.learn, "hebb": hebb.learn, "storkey": rounded.learn, "projection": rounded.learn}


def learn(signs: np.ndarray, recipe: Recipe) -> Learned:
    """Weights for rows of int8 signs."""
    neurons = signs.shape[1]
    if neurons <= recipe.order:
        raise ValueError(
            f"A memory of order {recipe.order} needs patterns of at least {recipe.order + 1} bits, "
            f"but these have {counted(neurons, 'bit')}."
        )
    return _LEARNERS[recipe.rule](signs, recipe)
