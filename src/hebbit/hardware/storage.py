"""What the RAMs of the Verilog core hold, and so how much storage it takes. The layouts are those of its templates."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hebbit import checks
from hebbit.hardware.circuit import Circuit
from hebbit.hardware.coding import Code, signed_bits, to_bits

DEFAULT_LANES = 16
MOST_LANES = 256


def storage_bits(memory: Any, lanes: int | None = None) -> int:
    """The bits in all RAMs of this memory's Verilog export. Raises ValueError if it cannot be exported."""
    return sum(Storage.of(Circuit.of(memory), lanes).bits().values())


def index_bits(count: int) -> int:
    return max(1, (count - 1).bit_length())


@dataclass(frozen=True, eq=False)
class Storage:
    circuit: Circuit
    lanes: int

    @classmethod
    def of(cls, circuit: Circuit, lanes: int | None = None) -> Storage:
        """More lanes than connected neurons would have nothing to do, and are left out."""
        lanes = DEFAULT_LANES if lanes is None else checks.whole("lanes", lanes, 1, MOST_LANES)
        return cls(circuit, min(lanes, circuit.slots))

    @property
    def words(self) -> int:
        """Clocks to add one row of weights."""
        return -(-self.circuit.slots // self.lanes)

    @property
    def rows(self) -> int:
        slots = self.circuit.slots
        return slots if self.circuit.triples is None else slots * (slots + 1) // 2

    @property
    def slot_bits(self) -> int:
        return index_bits(self.circuit.slots)

    @property
    def margin_bits(self) -> int:
        return max(2, signed_bits(0, self.circuit.bound))

    @cached_property
    def _weight_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """What each row adds to each slot, and which of these the lanes do not mute."""
        slots, matrix, triples = self.circuit.slots, self.circuit.matrix, self.circuit.triples
        used = ~np.eye(slots, dtype=bool)
        if triples is None:
            assert matrix is not None
            return matrix, used
        first, second = np.triu_indices(slots)
        row_of = np.zeros((slots, slots), np.int64)
        row_of[first, second] = np.arange(self.rows)
        rows, used = np.zeros((self.rows, slots), np.int32), used[first] & used[second]
        rows[row_of[triples.indices[:, 1], triples.indices[:, 2]], triples.indices[:, 0]] = triples.values
        if matrix is None:
            used[row_of.diagonal()] = False
        else:
            rows[row_of.diagonal()] = matrix
        return rows, used

    @cached_property
    def code(self) -> Code:
        rows, used = self._weight_rows
        return Code.holding(rows[used] if used.any() else rows)

    @cached_property
    def constants(self) -> np.ndarray:
        """The neurons without connections whose flips count as steps, in the order in which greedy recall would."""
        circuit = self.circuit
        sizes = np.where(circuit.is_connected, 0, np.abs(circuit.memory.bias))[: circuit.cue_bits]
        return np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes) if circuit.update == "greedy" else 0]

    @cached_property
    def urgencies(self) -> np.ndarray:
        """For each of `constants`, the least (margin << slot_bits) + slot of a connected neuron that it goes before."""
        margins = np.maximum(-np.abs(self.circuit.memory.bias[self.constants]), -(1 << self.margin_bits - 1))
        return (margins << self.slot_bits) + np.searchsorted(self.circuit.connected, self.constants)

    @property
    def constant_at(self) -> int:
        """Where the neurons without connections start in the state RAM."""
        step = 1 << len(self.constants).bit_length()
        return -(-self.circuit.slots // step) * step

    @property
    def places(self) -> int:
        return self.constant_at + self.circuit.neurons - self.circuit.slots

    def shapes(self) -> dict[str, tuple[int, int]]:
        """Each RAM's words, and bits a word."""
        flags = (self.circuit.update == "synchronous") + 2 * self.circuit.pair
        shapes = {
            "weights": (self.words * self.rows, self.lanes * self.code.bits),
            "margins": (2 * max(2, self.words), self.lanes * (self.margin_bits + 1 + flags)),
            "neurons": (self.circuit.neurons, index_bits(self.places) + 3),
            "state": (self.places, 1),
        }
        if len(self.constants):
            shapes["constants"] = len(self.constants) + 1, self.margin_bits + self.slot_bits
        return shapes

    def bits(self) -> dict[str, int]:
        return {role: words * width for role, (words, width) in self.shapes().items()}

    @cached_property
    def images(self) -> dict[str, np.ndarray]:
        """The first contents of each RAM that has any, as rows of bits."""
        images = {"weights": self._weights(), "margins": self._margins(), "neurons": self._neurons()}
        if len(self.constants):
            stop = 1 << self.slot_bits  # margin 1, which no search gives
            images["constants"] = to_bits(np.append(self.urgencies, stop), self.shapes()["constants"][1])
        return images

    def _weights(self) -> np.ndarray:
        codes = np.pad(self.code.encode(self._weight_rows[0]), ((0, 0), (0, -self.circuit.slots % self.lanes)))
        by_word = codes.reshape(self.rows, self.words, self.lanes).swapaxes(0, 1)
        return to_bits(by_word, self.code.bits).reshape(self.shapes()["weights"])

    def _margins(self) -> np.ndarray:
        circuit = self.circuit
        reference, fields = circuit.reference[circuit.connected], circuit.reference_fields[circuit.connected]
        flags = [reference > 0]
        if circuit.update == "synchronous":
            flags.append(np.zeros(circuit.slots, bool))
        if circuit.pair:
            flags += [reference == 0] * 2
        cells = np.column_stack([to_bits(np.where(reference > 0, fields, -fields), self.margin_bits), *flags])
        image = np.zeros(self.shapes()["margins"], np.uint8)
        image[1::2].flat[: cells.size] = cells.ravel()
        return image

    def _neurons(self) -> np.ndarray:
        circuit, bias = self.circuit, self.circuit.memory.bias
        others = np.setdiff1d(np.flatnonzero(~circuit.is_connected), self.constants)
        places = np.empty(circuit.neurons, np.int64)
        places[circuit.connected] = np.arange(circuit.slots)
        places[np.concatenate([self.constants, others])] = np.arange(self.constant_at, self.places)
        constant = ~circuit.is_connected & ((bias != 0) | (circuit.reference == 0))
        reference = np.where(circuit.is_connected, circuit.reference, bias) > 0
        return np.column_stack([to_bits(places, index_bits(self.places)), circuit.is_connected, constant, reference])
