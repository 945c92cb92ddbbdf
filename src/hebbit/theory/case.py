"""One setting of the experiment on random patterns, checked once for the equations and the simulator."""

import math
from dataclasses import dataclass

import numpy as np

from hebbit import checks, quantizers
from hebbit.quantizers import Quantizer

MAX_NEURONS = 10**7
MAX_PATTERNS = 10**9
FAULTS = "open", "stuck", "flipped"


@dataclass(frozen=True)
class Case:
    """A memory of random patterns, and a cue that is one of them with `distance` wrong bits.

    Settings that mean the same compare equal.
    """

    neurons: int
    patterns: int
    order: int = 1
    levels: int | None = None
    quantizer: str | None = None
    distance: int = 0
    keep: float | None = None
    open: float = 0.0
    stuck: float = 0.0
    flipped: float = 0.0
    rule: str = "hebb"

    def __post_init__(self) -> None:
        own = vars(self)
        own["neurons"] = checks.whole("neurons", self.neurons, 2, MAX_NEURONS)
        own["patterns"] = checks.whole("patterns", self.patterns, 1, MAX_PATTERNS)
        own["distance"] = checks.whole("distance", self.distance)
        if self.distance > self.neurons:
            raise ValueError(
                f"A cue cannot have more wrong bits than neurons, but distance={self.distance} "
                f"and neurons={self.neurons}."
            )
        if checks.whole("order", self.order, 1) >= self.neurons:
            raise ValueError(
                f"The order must be below the number of neurons, as a weight joins order + 1 of them, "
                f"but order={self.order} and neurons={self.neurons}."
            )
        own["order"] = checks.whole("order", self.order, 1, checks.MAX_ORDER)
        self._check_weights()
        for name in FAULTS:
            own[name] = checks.share(name, own[name])
        if self.fault_rate > 1 + 1e-9:
            raise ValueError(
                f"A connection has one fault at most, so open, stuck and flipped must add up to at most 1, "
                f"but make {self.fault_rate:g}."
            )

    def _check_weights(self) -> None:
        own = vars(self)
        if isinstance(self.quantizer, str) and self.quantizer == "none" and not self.levels:
            own["quantizer"] = own["levels"] = None
        if self.quantizer is not None:
            own["quantizer"] = str(checks.choice("quantizer", self.quantizer, quantizers.DESIGNS))
        if self.levels is not None:
            own["levels"] = checks.whole("levels", self.levels, 2, quantizers.MAX_LEVELS)
            own["quantizer"] = self.quantizer or (None if self.rule == "robust" else quantizers.DEFAULT)
        elif self.quantizer is not None:
            raise ValueError(f"quantizer={self.quantizer!r} needs a number of levels, such as levels=4.")
        if self.keep is not None:
            if not checks.share("keep", self.keep):
                raise ValueError("keep must be above 0, or no connection is left.")
            own["keep"] = float(self.keep) if self.keep < 1 else None

    @property
    def inputs(self) -> int:
        """The weights that feed one neuron."""
        return math.comb(self.neurons - 1, self.order)

    @property
    def fault_rate(self) -> float:
        return self.open + self.stuck + self.flipped

    @property
    def has_exact_sums(self) -> bool:
        return not (self.levels or self.keep or self.fault_rate)

    @property
    def design(self) -> Quantizer | None:
        return None if self.levels is None else Quantizer.named(self.quantizer, self.levels, math.sqrt(self.patterns))

    @property
    def top(self) -> int:
        """The largest weight that a cell can hold; a stuck one holds it, with either sign."""
        design = self.design
        return self.patterns if design is None else design.outputs[-1]

    def table(self, sums: np.ndarray) -> np.ndarray:
        """The weight for each Hebb sum, in two columns: after a tie-break of +1 and of -1."""
        return quantizers.hebb_table(sums, self.patterns, self.design, self.keep).astype(np.int64)

    def describe(self) -> str:
        words = [
            f"{self.rule} rule, order {self.order}",
            f"{checks.counted(self.patterns, 'pattern')} of {self.neurons:,} bits",
            self.levels and " ".join(filter(None, [f"{self.levels:,}", self.quantizer, "levels"])),
            self.keep and f"{100 * self.keep:g}% kept",
            *(f"{100 * rate:g}% {name}" for name in FAULTS if (rate := getattr(self, name))),
            checks.counted(self.distance, "wrong bit"),
        ]
        return ", ".join(word for word in words if isinstance(word, str))
