"""A network: weights of one or two orders and a bias, with its fields, energy and dynamics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hebbit.kernels.layout import aligned, pad_rows, padded, signed_type
from hebbit.kernels.threads import halt_flag, spread
from hebbit.weights.base import Weights
from hebbit.weights.engine import Engine, Run
from hebbit.weights.pairs import Pairs

_BATCH_FIELDS = 1 << 17  # the fields of one batch stay in the cache
_LEAST_BATCH = 256  # so many states share each block of weights


@dataclass(frozen=True, eq=False)
class Network:
    """States are rows of int8 signs, 0 where unknown. `weights` rise in order; at most one is above the first."""

    weights: tuple[Weights, ...]
    bias: np.ndarray

    def __post_init__(self) -> None:
        if self.bound * max(self.neurons, 2 * self.order + 2) >= 2**63:
            raise ValueError(
                f"The energy of a memory of order {self.order} with {self.neurons:,} neurons could exceed "
                "64 bits. Use a lower order, smaller patterns or smaller weights."
            )

    @property
    def neurons(self) -> int:
        return len(self.bias)

    @property
    def order(self) -> int:
        return self.weights[-1].order

    @property
    def symmetric(self) -> bool:
        return all(weights.symmetric for weights in self.weights)

    @cached_property
    def bound(self) -> int:
        """No field is larger than this."""
        return sum(weights.bound for weights in self.weights) + int(np.abs(self.bias).max())

    @cached_property
    def field_type(self) -> np.dtype:
        # Only plain matrices get 16-bit fields: each combination is compiled apart.
        largest = max(self.bound, padded(self.neurons))  # the engine holds neuron numbers in this type too
        return signed_type(largest, np.int16 if isinstance(self.weights[-1], Pairs) else np.int32)

    @property
    def batch(self) -> int:
        return max(_LEAST_BATCH, _BATCH_FIELDS // self.neurons)

    @cached_property
    def _padded_bias(self) -> np.ndarray:
        return pad_rows(self.bias[None], self.field_type)

    def first_fields(self, states: np.ndarray, parts: tuple[Weights, ...], halt: np.ndarray) -> np.ndarray:
        fields = aligned(states.shape, self.field_type, zeroed=False)
        fields[:] = self._padded_bias
        for weights in parts:
            weights.add_fields(states, fields, halt)
        return fields

    def _each_batch(
        self, states: np.ndarray, parts: tuple[Weights, ...], use: Callable[[slice, np.ndarray], None]
    ) -> None:
        halt = halt_flag()
        seconds = sum(weights.field_seconds for weights in parts) + 2e-10 * self.neurons

        def job(start: int, stop: int) -> None:
            use(slice(start, stop), self.first_fields(pad_rows(states[start:stop]), parts, halt)[:, : self.neurons])

        spread(
            job, len(states), seconds, most=self.batch, halt=halt, worst_seconds_each=seconds, label="Summing fields"
        )

    def fields(self, states: np.ndarray) -> np.ndarray:
        result = np.empty(states.shape, signed_type(self.bound, np.int32))
        self._each_batch(states, self.weights, result.__setitem__)
        return result

    def fixed_points(self, states: np.ndarray) -> np.ndarray:
        fixed = np.empty(len(states), bool)

        def check(rows: slice, fields: np.ndarray) -> None:
            fixed[rows] = (fields * states[rows]).min(axis=1) >= 0

        self._each_batch(states, self.weights, check)
        return fixed

    def energy(self, states: np.ndarray) -> np.ndarray:
        """Minus the sum of weight * states over all sets, minus bias . states.

        Weights that are not symmetric count with their mean over the neurons of a set, so floats result.
        """
        from_bias = np.einsum("cn,n->c", states, self.bias)
        energy = -from_bias if self.symmetric else -from_bias.astype(float)
        for weights in self.weights:

            def subtract(rows: slice, fields: np.ndarray, size: int = weights.order + 1) -> None:
                total = np.einsum("cn,cn->c", fields, states[rows], dtype=np.int64) - from_bias[rows]
                energy[rows] -= total // size if self.symmetric else total / size

            self._each_batch(states, (weights,), subtract)
        return energy

    @cached_property
    def _latest(self) -> list[Any]:
        """The last options and their engine, so that a loop over single cues prepares it once."""
        return [(None, None)]

    def run(
        self,
        cues: np.ndarray,
        update: str,
        max_steps: int | None = None,
        temperature: float = 0,
        seed: int = 0,
        trace: bool = False,
        first: int = 0,
        then: Callable[[slice, np.ndarray], None] | None = None,
    ) -> Run:
        """Let each cue settle. Cue 0 draws the random numbers of cue `first`.

        `then(rows, padded states)` is called on the pool for each finished batch, while it is in the cache.
        """
        options = repr((update, max_steps, temperature, seed))
        known, engine = self._latest[0]
        if options != known:
            engine = Engine(self, update, max_steps, temperature, seed)
            self._latest[0] = options, engine
        return engine.run(self, cues, trace, first, then)
