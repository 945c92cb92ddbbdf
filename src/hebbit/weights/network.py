"""A network: weights of one or two orders and a bias, with its fields, energy and dynamics."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hebbit import checks
from hebbit.kernels import dynamics
from hebbit.kernels.chance import key_of
from hebbit.kernels.layout import aligned, pad_rows, padded, signed_type
from hebbit.kernels.threads import halt_flag, spread
from hebbit.weights.base import Weights
from hebbit.weights.hebbian import Hebbian
from hebbit.weights.higher import Higher
from hebbit.weights.pairs import Pairs

UPDATES = {
    "greedy": dynamics.GREEDY,
    "synchronous": dynamics.SYNCHRONOUS,
    "sequential": dynamics.SEQUENTIAL,
    "random": dynamics.RANDOM,
}
STOPS = "fixed point", "cycle", "step limit"
_SWEEP_LIMIT = 100
_BATCH_FIELDS = 1 << 17  # the fields of one batch stay in the cache
_LEAST_BATCH = 64  # so many states share each block of weights
_WORTH_WRITING_OUT = 256 << 20


def step_limit(update: str, neurons: int) -> int:
    """The default: a step is one flip for greedy updates, and one sweep for the others."""
    return 4 * neurons if update == "greedy" else _SWEEP_LIMIT


class Run(NamedTuple):
    states: np.ndarray
    steps: np.ndarray
    stops: np.ndarray  # indices into STOPS
    trace: np.ndarray | None  # steps + 1 states for each cue in turn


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
    def _field_type(self) -> np.dtype:
        # Only plain matrices get 16-bit fields: each combination is compiled apart.
        largest = max(self.bound, padded(self.neurons))  # the engine holds neuron numbers in this type too
        return signed_type(largest, np.int16 if isinstance(self.weights[-1], Pairs) else np.int32)

    @property
    def _batch(self) -> int:
        return max(_LEAST_BATCH, _BATCH_FIELDS // self.neurons)

    @cached_property
    def _padded_bias(self) -> np.ndarray:
        return pad_rows(self.bias[None], self._field_type)

    def _first_fields(self, states: np.ndarray, parts: tuple[Weights, ...], halt: np.ndarray) -> np.ndarray:
        fields = aligned(states.shape, self._field_type, zeroed=False)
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
            use(slice(start, stop), self._first_fields(pad_rows(states[start:stop]), parts, halt)[:, : self.neurons])

        most = self._batch
        spread(job, len(states), seconds, most=most, halt=halt, worst_seconds_each=seconds, label="Summing fields")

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

    def _weights_for(self, update: str, cues: int) -> tuple[Weights, ...]:
        """Exact first-order Hebb weights follow single flips faster when written out."""
        top = self.weights[-1]
        if isinstance(top, Hebbian) and top.order == 1:
            single_flips = update != "synchronous" or 2 * top.patterns > top.neurons
            if single_flips and cues >= 4 and Pairs.bytes_for(top.neurons, top.grid) < _WORTH_WRITING_OUT:
                return (top.stored,)
        return self.weights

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
        checks.choice("update", update, UPDATES)
        if checks.number("temperature", temperature) and update == "greedy":
            update = "random"  # the greedy choice has no thermal form
        neurons, count = self.neurons, len(cues)
        limit = step_limit(update, neurons) if max_steps is None else checks.whole("max_steps", max_steps)
        checks.whole("seed", seed)
        key = key_of(seed) if temperature or update == "random" else np.uint64(0)
        can_cycle = update == "synchronous" or not self.symmetric
        plan = dynamics.Schedule(neurons, UPDATES[update], limit, float(temperature), key, can_cycle)
        parts = self._weights_for(update, count)
        stored = tuple(weights for weights in parts if not isinstance(weights, Hebbian))
        states = aligned((count, padded(neurons)), np.int8, zeroed=False)
        steps, stops = np.empty(count, np.int64), np.empty(count, np.int8)
        history = np.empty((0, padded(neurons)), np.int8)
        offsets, halt = np.zeros(0, np.int64), halt_flag()

        def job(start: int, stop: int) -> None:
            rows = slice(start, stop)
            batch = states[rows]
            batch[:, :neurons], batch[:, neurons:] = cues[rows], 0
            held = {type(weights): weights.link(self._field_type) for weights in parts}
            links = held.get(Pairs), held.get(Higher), held.get(Hebbian)
            fields = self._first_fields(batch if stored else batch[:1], stored, halt)
            traced = history[offsets[start] :] if len(history) else history
            scratch = np.empty((3, batch.shape[1]), np.int32), np.zeros((3, batch.shape[1]), np.int8)
            dynamics.settle_all(
                *links, plan, first + start, batch, fields, steps[rows], stops[rows], traced, *scratch, halt
            )
            if then is not None:
                then(rows, batch)

        field_seconds = sum(weights.field_seconds for weights in parts)
        flip_seconds = sum(weights.flip_seconds for weights in parts)
        most_flips = limit * (1 if update == "greedy" else neurons) + neurons
        usual_seconds = field_seconds + flip_seconds * (most_flips if temperature else neurons) / 10
        if update == "synchronous" and not stored:
            usual_seconds = field_seconds * (limit if temperature else 3)

        def run_all() -> None:
            most, worst = self._batch * (1 if stored else 4), field_seconds + flip_seconds * most_flips
            spread(job, count, usual_seconds, most=most, label="Recalling", halt=halt, worst_seconds_each=worst)

        run_all()
        if not trace:
            return Run(np.ascontiguousarray(states[:, :neurons]), steps, stops, None)
        # The first run has measured the room that the second needs.
        offsets = np.concatenate([[0], np.cumsum(steps + 1)])
        checks.fits_in_memory(2 * int(offsets[-1]) * padded(neurons), "The trace", "Trace fewer cues or steps.")
        history = np.empty((offsets[-1], padded(neurons)), np.int8)
        run_all()
        return Run(np.ascontiguousarray(states[:, :neurons]), steps, stops, history[:, :neurons])
