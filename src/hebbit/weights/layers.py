"""Two layers with no weights inside either, so that a sweep in index order updates one and then the other."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Self

import numpy as np

from hebbit import checks
from hebbit.kernels.dynamics import FIXED_POINT, STEP_LIMIT
from hebbit.kernels.layers import follow_fields, follow_patterns, unpack_layers
from hebbit.kernels.layout import aligned, pad_rows, padded, signed_type
from hebbit.kernels.planes import pack
from hebbit.kernels.threads import halt_flag, spread
from hebbit.weights.engine import Run, step_limit
from hebbit.weights.network import Network
from hebbit.weights.packing import Grid, add_products, packed_states, sign_planes
from hebbit.weights.pairs import Pairs

_BATCH_BITS = 1 << 19  # the states of one batch stay in the cache
Turn = Callable[[np.ndarray, np.ndarray, np.ndarray], None]  # from packed inputs, a layer and who changed


def _by_weights(matrix: np.ndarray, bias: np.ndarray) -> Turn:
    grid = Grid.holding(matrix)
    planes = grid.planes(*matrix.shape)
    pack(planes, 0, pad_rows(matrix, grid.dtype))

    def turn(inputs: np.ndarray, layer: np.ndarray, changed: np.ndarray) -> None:
        fields = bias.repeat(len(inputs), axis=0)
        add_products(planes, inputs, fields)
        follow_fields(fields, layer, changed)

    return turn


def _by_patterns(sources: np.ndarray, targets: np.ndarray, dtype: np.dtype) -> Turn:
    rows = aligned((len(targets), padded(targets.shape[1])), dtype)
    rows[:, : targets.shape[1]] = targets
    return partial(follow_patterns, sign_planes(sources), rows)


def _packed(signs: np.ndarray) -> np.ndarray:
    return packed_states(pad_rows(signs))


@dataclass(frozen=True, eq=False)
class Layers(Network):
    """The first `split` neurons are one layer. Sequential recall from one whole layer gives just what the engine
    would, but takes a layer at a time for the whole batch.

    If the weights are the exact Hebb sums of `hebb_of`, the overlaps with those stand in for them.
    """

    split: int
    hebb_of: np.ndarray | None = None

    @classmethod
    def between(cls, matrix: np.ndarray, bias: np.ndarray, hebb_of: np.ndarray | None = None) -> Self:
        """matrix[i, j] joins neuron i of the first layer and neuron j of the second."""
        split, neurons, grid = len(matrix), sum(matrix.shape), Grid.holding(np.append(matrix, 0))
        matrix = matrix.astype(grid.dtype)

        def whole_rows(start: int, stop: int) -> np.ndarray:
            rows, middle = np.zeros((stop - start, padded(neurons)), grid.dtype), min(max(start, split), stop)
            rows[: middle - start, split:neurons] = matrix[start:middle]
            rows[middle - start :, :split] = matrix.T[middle - split : stop - split]
            return rows

        return cls((Pairs(neurons, grid, whole_rows),), bias, split, hebb_of)

    @cached_property
    def matrix(self) -> np.ndarray:
        """As `between` takes it. Read-only."""
        pairs = self.weights[0]
        assert isinstance(pairs, Pairs)
        parts = [
            pairs.matrix_rows(start, min(start + 256, self.split))[:, self.split :].copy()
            for start in range(0, self.split, 256)
        ]
        matrix = np.concatenate(parts, dtype=signed_type(self.bound, np.int32))
        matrix.flags.writeable = False
        return matrix

    @property
    def _spans(self) -> tuple[slice, slice]:
        return slice(0, self.split), slice(self.split, self.neurons)

    @cached_property
    def _turns(self) -> tuple[Turn, Turn]:
        sizes, (first, second) = np.abs(self.matrix), self._spans
        largest = max(sizes.sum(axis=0).max(), sizes.sum(axis=1).max()) + np.abs(self.bias).max()
        dtype = signed_type(int(largest), np.int16)
        if self.hebb_of is not None and 3 * len(self.hebb_of) < min(sizes.shape):
            keys, values = self.hebb_of[:, first], self.hebb_of[:, second]
            return _by_patterns(values, keys, dtype), _by_patterns(keys, values, dtype)
        key_bias, value_bias = (pad_rows(self.bias[None, span], dtype) for span in self._spans)
        return _by_weights(self.matrix, key_bias), _by_weights(self.matrix.T, value_bias)

    def _unknown_layer(self, cues: np.ndarray) -> int | None:
        """The layer of which no cue knows anything, if all know the whole of the other."""
        layer = int(len(cues) > 0 and cues[0, 0] != 0)
        known = cues[:, self._spans[1 - layer]]
        return layer if np.count_nonzero(cues) == known.size and known.all() else None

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
        unknown = self._unknown_layer(cues)
        if unknown is None or update != "sequential" or temperature or trace or not self.symmetric:
            return super().run(cues, update, max_steps, temperature, seed, trace, first, then)
        limit = step_limit(update, self.neurons) if max_steps is None else checks.whole("max_steps", max_steps)
        steps, stops = np.zeros(len(cues), np.int64), np.full(len(cues), FIXED_POINT, np.int8)
        states = aligned((len(cues), padded(self.neurons)), np.int8, zeroed=False)
        halt, turns, spans = halt_flag(), self._turns, self._spans

        def job(start: int, stop: int) -> None:
            # The unknown layer starts as -1, which a zero field then keeps.
            blank = _packed(np.full((1, spans[unknown].stop - spans[unknown].start), -1, np.int8))
            ends = [blank.repeat(stop - start, axis=0), _packed(cues[start:stop, spans[1 - unknown]])]
            turns[unknown](ends[1], ends[0], np.zeros(stop - start, bool))
            ends = ends[::-1] if unknown else ends
            live, inputs, layer = np.arange(stop - start), ends[unknown].copy(), ends[1 - unknown].copy()
            for turn in itertools.count(3 - unknown):  # turns 2 and 3 are the first sweep
                changed = np.zeros(len(live), bool)
                turns[turn % 2](inputs, layer, changed)
                live, inputs, layer = live[changed], layer.compress(changed, 0), inputs.compress(changed, 0)
                if turn // 2 > limit or not len(live) or halt[0]:
                    break
                ends[turn % 2][live], steps[start + live] = inputs, turn // 2
            stops[start + live] = STEP_LIMIT
            unpack_layers(*ends, self.split, states[start:stop])
            if then is not None:
                then(slice(start, stop), states[start:stop])

        seconds = 2e-7 + 3e-12 * self.matrix.size
        spread(job, len(cues), seconds, most=max(64, _BATCH_BITS // self.neurons), label="Recalling", halt=halt)
        return Run(np.ascontiguousarray(states[:, : self.neurons]), steps, stops, None)
