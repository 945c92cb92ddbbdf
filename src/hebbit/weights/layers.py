"""Two layers with no weights inside either, so that a sweep in index order updates one and then the other."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from hebbit import checks
from hebbit.kernels.dynamics import FIXED_POINT, STEP_LIMIT
from hebbit.kernels.layers import follow_fields, mix_patterns
from hebbit.kernels.layout import aligned, pad_rows, padded, signed_type
from hebbit.kernels.planes import add_products, pack
from hebbit.kernels.threads import halt_flag, spread
from hebbit.weights.network import Network, Run, step_limit
from hebbit.weights.packing import Grid, sign_planes
from hebbit.weights.pairs import Pairs

_BATCH_FIELDS = 1 << 17  # the fields of one batch stay in the cache
FieldSource = Callable[[np.ndarray], np.ndarray]  # one layer's padded states to the other's fields


def _by_planes(matrix: np.ndarray, bias: np.ndarray) -> FieldSource:
    grid = Grid.holding(matrix)
    planes = grid.planes(*matrix.shape)
    pack(planes, 0, pad_rows(matrix, grid.dtype))

    def fields_of(states: np.ndarray) -> np.ndarray:
        fields = aligned((len(states), bias.shape[1]), bias.dtype, zeroed=False)
        fields[:] = bias
        add_products(planes, 0, states, fields)
        return fields

    return fields_of


def _by_overlaps(sources: np.ndarray, targets: np.ndarray, dtype: np.dtype) -> FieldSource:
    planes, rows = sign_planes(sources), aligned((len(targets), padded(targets.shape[1])), dtype)
    rows[:, : targets.shape[1]] = targets

    def fields_of(states: np.ndarray) -> np.ndarray:
        overlaps = np.zeros((len(states), padded(len(rows))), dtype)
        add_products(planes, 0, states, overlaps)
        fields = aligned((len(states), rows.shape[1]), dtype, zeroed=False)
        mix_patterns(overlaps, rows, fields)
        return fields

    return fields_of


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
    def _field_sources(self) -> tuple[FieldSource, FieldSource]:
        sizes, (first, second) = np.abs(self.matrix), self._spans
        largest = max(sizes.sum(axis=0).max(), sizes.sum(axis=1).max()) + np.abs(self.bias).max()
        dtype = signed_type(int(largest), np.int16)
        if self.hebb_of is not None and 3 * len(self.hebb_of) < min(sizes.shape):
            keys, values = self.hebb_of[:, first], self.hebb_of[:, second]
            return _by_overlaps(values, keys, dtype), _by_overlaps(keys, values, dtype)
        key_bias, value_bias = (pad_rows(self.bias[None, span], dtype) for span in self._spans)
        return _by_planes(self.matrix, key_bias), _by_planes(self.matrix.T, value_bias)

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
        halt, sources = halt_flag(), self._field_sources

        def job(start: int, stop: int) -> None:
            live, batch = np.arange(start, stop), states[start:stop]
            batch[:, : self.neurons], batch[:, self.neurons :] = cues[start:stop], 0
            layers = [pad_rows(cues[start:stop, span]) for span in self._spans]
            # Turns 2 and 3 are the first sweep. The turn before the known layer's fills in the other.
            for turn in itertools.count(2 - unknown):
                layer, changed = turn % 2, np.empty(len(live), bool)
                span = self._spans[layer]
                follow_fields(sources[layer](layers[1 - layer]), span.stop - span.start, layers[layer], changed)
                if not changed.all():
                    live, layers = live[changed], [rows[changed] for rows in layers]
                sweep = 0 if turn == 2 - unknown else turn // 2
                if sweep > limit or not len(live) or halt[0]:
                    stops[live] = STEP_LIMIT
                    break
                places = live if len(live) < stop - start else slice(start, stop)
                states[places, span], steps[places] = layers[layer][:, : span.stop - span.start], sweep
            if then is not None:
                then(slice(start, stop), batch)

        seconds = 2e-7 + 3e-12 * self.matrix.size
        spread(job, len(cues), seconds, most=max(64, _BATCH_FIELDS // self.neurons), label="Recalling", halt=halt)
        return Run(np.ascontiguousarray(states[:, : self.neurons]), steps, stops, None)
