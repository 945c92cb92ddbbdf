"""What a user asks of a learning rule, and what the rule gives back."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hebbit import checks, quantizers
from hebbit.rules.fault_maps import as_fault_map
from hebbit.weights.network import Network

# Each rule's highest order.
RULES = {"robust": 2, "hebb": checks.MAX_ORDER, "storkey": 1, "projection": 1}


@dataclass(frozen=True)
class Recipe:
    """The options of `store`, checked. The same recipe and patterns give the same weights."""

    rule: str = "robust"
    order: int = 1
    levels: int | None = None
    quantizer: str | None = None
    seed: int = 0
    keep: float | None = None
    select: str | None = None
    stuck: Any = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        checks.choice("rule", self.rule, RULES)
        vars(self)["order"] = checks.whole("order", self.order, 1, checks.MAX_ORDER)
        vars(self)["seed"] = checks.whole("seed", self.seed)
        if self.levels is not None:
            vars(self)["levels"] = checks.whole("levels", self.levels, 2, quantizers.MAX_LEVELS)
        if self.order > RULES[self.rule]:
            able = " or ".join(f"rule={rule!r}" for rule, highest in RULES.items() if highest >= self.order)
            raise ValueError(f"The {self.rule} rule has no order {self.order}. Use {able}.")
        if self.quantizer is not None:
            checks.choice("quantizer", self.quantizer, quantizers.DESIGNS)
            if self.rule == "robust":
                raise ValueError(
                    "The robust rule learns its levels directly and takes no quantizer. "
                    "Leave it out, or use rule='hebb', 'storkey' or 'projection'."
                )
            if self.levels is None:
                raise ValueError(f"quantizer={self.quantizer!r} needs a number of levels, such as levels=4.")
        if self.keep is not None:
            vars(self)["keep"] = checks.share("keep", self.keep)
            if self.keep == 0:
                raise ValueError("keep must be above 0, or no connection would exist.")
        if self.select is not None:
            checks.choice("select", self.select, ("largest", "seeded"))
            if self.keep is None and (self.rule, self.order) != ("robust", 2):
                raise ValueError(f"select={self.select!r} needs a share of connections to keep, such as keep=0.5.")
        if self.stuck is not None:
            vars(self)["stuck"] = as_fault_map(self.stuck, self.order)

    @property
    def selection(self) -> str:
        return self.select or ("seeded" if self.rule == "robust" else "largest")

    def options(self) -> dict[str, Any]:
        """Those of `store`, but for the fault map."""
        return {name: value for name, value in vars(self).items() if name != "stuck"}

    def tie_pattern(self, neurons: int) -> np.ndarray:
        """The extra random pattern whose Hebb product gives a zero weight its sign at even levels."""
        return np.random.default_rng([self.seed, 1]).integers(0, 2, neurons, np.int8) * np.int8(2) - np.int8(1)


class Cost(NamedTuple):
    """The information that recall needs."""

    cells: int  # weights that exist, a symmetric set once
    levels: int
    bias_bits: int = 0
    mask_bits: int = 0

    @property
    def bits(self) -> int:
        return self.cells * (self.levels - 1).bit_length() + self.bias_bits + self.mask_bits


class Learned(NamedTuple):
    network: Network
    cost: Cost


def bias_bits(bias: np.ndarray) -> int:
    """All biases in two's complement at the width of the widest; nothing if all are 0."""
    if not bias.any():
        return 0
    return len(bias) * (max(int(bias.max()), -1 - int(bias.min())).bit_length() + 1)
