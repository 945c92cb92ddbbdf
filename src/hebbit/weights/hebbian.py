"""Hebb weights of any order: exact ones, held as nothing but the patterns, and stored quantized ones."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from hebbit.kernels.hebb import hebb_rows
from hebbit.kernels.layout import LANES, aligned, blocks, pad_rows, padded, signed_type
from hebbit.kernels.overlaps import SPAN, Overlaps, add_overlap_fields, pack_nibbles
from hebbit.kernels.planes import Planes, pack_columns
from hebbit.weights.base import Terms, Weights
from hebbit.weights.higher import Higher
from hebbit.weights.packing import Grid, sign_planes
from hebbit.weights.pairs import Pairs
from hebbit.weights.sets import all_sets


class Hebbian(Weights):
    """The weight of a set of neurons is the sum over the patterns of the product of their bits."""

    symmetric = True

    def __init__(self, signs: np.ndarray, order: int) -> None:
        self.signs, self.order = signs, order
        self.patterns, self.neurons = signs.shape
        self.grid = Grid(-self.patterns, self.patterns, 1)

    @cached_property
    def _by_neuron(self) -> Planes:
        planes = Grid(-1, 1, 1).planes(self.neurons, self.patterns)
        pack_columns(pad_rows(self.signs), planes.bits)
        return planes

    @cached_property
    def _shared(self) -> tuple[Planes, np.ndarray, np.ndarray]:
        signs = pad_rows(self.signs)
        nibbles = aligned((-(-self.neurons // SPAN), -(-self.patterns // 4), LANES), np.uint16)
        pack_nibbles(signs, nibbles)
        return sign_planes(self.signs), nibbles, signs.sum(axis=0, dtype=np.int32)

    @property
    def field_seconds(self) -> float:
        return 2e-7 + self.patterns * (3e-9 + 1e-11 * self.neurons)

    @property
    def flip_seconds(self) -> float:
        return self.field_seconds

    def link(self, field_type: np.dtype) -> Overlaps:
        room = padded(self.patterns)
        return Overlaps(
            *self._shared,
            self.patterns,
            self.neurons,
            self.order,
            tabled=np.zeros(1, np.int64),
            table=np.zeros((3, self.neurons + 1), np.int64),
            agreeing=np.zeros(room, np.int32),
            factors=np.zeros((2, room), np.int64),
            lows=np.zeros(2, np.int64),
            sums=aligned((2, -(-self.neurons // SPAN) * SPAN), field_type),
            changes=np.zeros(room, np.int64),
            packed=np.zeros(2 * blocks(self.neurons), np.uint32),
            subsets=np.zeros(4 * room, np.uint8),
            places=np.zeros(room // 4, np.int32),
        )

    def add_fields(self, states: np.ndarray, out: np.ndarray, halt: np.ndarray) -> None:
        add_overlap_fields(self.link(out.dtype), states, out)

    @cached_property
    def stored(self) -> Pairs | Higher:
        """The same weights, written out."""
        return self.mapped(np.arange(-self.patterns, self.patterns + 1, 2).repeat(2))

    def terms(self) -> Terms:
        return self.stored.terms()

    def tensor(self) -> np.ndarray:
        return self.stored.tensor()

    def value_chunks(self) -> Iterator[np.ndarray]:
        return self.stored.value_chunks()

    def mapped(self, table: np.ndarray, ties: np.ndarray | None = None) -> Pairs | Higher:
        """Stored weights: a sum w becomes table[w + P], or the next entry where the product of `ties` is -1."""
        grid = Grid.holding(table if self.order == 1 else np.append(table, 0))
        if self.order > 1:
            Higher.check_size(self.neurons, self.order, grid)
        table = table.astype(grid.dtype)
        neurons, room = self.neurons, padded(self.neurons)
        tie_bits = np.zeros(room, signed_type(len(table), np.int16))
        if ties is not None:
            tie_bits[:neurons] = ties < 0
        # Each neuron's signs over the patterns, as `kernels.planes.pack_signs` lays them out.
        own = np.empty((room, blocks(self.patterns), 2), np.uint32)
        own[..., 0] = ~self._by_neuron.bits[:, 0].transpose(0, 2, 1).reshape(room, -1)
        own[..., 1] = np.packbits(np.arange(padded(self.patterns)) < self.patterns, bitorder="little").view("<u4")
        value_seconds = 1e-10 + 2e-11 * own.shape[1]

        if self.order == 1:

            def matrix_rows(start: int, stop: int) -> np.ndarray:
                rows = np.empty((stop - start, room), table.dtype)
                hebb_rows(own[start:stop], tie_bits[start:stop], self._by_neuron.bits, tie_bits, table, rows)
                rows.reshape(-1)[start :: room + 1] = 0
                return rows

            return Pairs(neurons, grid, matrix_rows, row_seconds=neurons * value_seconds)

        sets = all_sets(neurons, self.order - 1)
        products = np.zeros((padded(len(sets)), own.shape[1]), np.uint32)
        products[: len(sets)] = ~np.bitwise_xor.reduce(own[..., 0][sets], axis=1)
        columns = np.ascontiguousarray(products.reshape(-1, 1, LANES, own.shape[1]).transpose(0, 1, 3, 2))
        column_ties = pad_rows(np.bitwise_xor.reduce(tie_bits[sets], axis=1)[None])[0]
        outside = np.ones((room, len(products)), np.int8)
        outside[sets, np.arange(len(sets))[:, None]] = 0

        def slices(start: int, stop: int) -> np.ndarray:
            pairs = np.tile(own, (stop - start, 1, 1, 1))
            pairs[..., 0] ^= own[start:stop, None, :, 0]
            rows = np.empty((stop - start, room, len(products)), table.dtype)
            flat = rows.reshape(-1, len(products))
            pair_ties = (tie_bits[start:stop, None] ^ tie_bits).ravel()
            hebb_rows(pairs.reshape(-1, *own.shape[1:]), pair_ties, columns, column_ties, table, flat)
            rows *= outside
            rows *= outside[start:stop, None]
            rows[np.arange(stop - start), np.arange(start, stop)] = 0
            return flat

        return Higher(neurons, self.order, grid).fill(slices, value_seconds + 2e-10)
