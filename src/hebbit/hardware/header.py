"""The files of a C export: one header and its test program. Symmetric weights are kept once."""

import math
import zlib
from typing import Any

import numpy as np

from hebbit.hardware.circuit import Circuit, Vectors
from hebbit.hardware.coding import Code, to_bits, to_bytes
from hebbit.hardware.rendering import render
from hebbit.kernels.layout import signed_type
from hebbit.weights.cells import matrix_cells
from hebbit.weights.sets import ranks_of

_LINE = 112


def c_files(circuit: Circuit, name: str, vectors: Vectors) -> tuple[dict[str, str], dict[str, int]]:
    """The files, and the bytes of constant data and of stack that the header takes."""
    symmetric = circuit.memory.symmetric
    can_cycle = circuit.update == "synchronous" or not symmetric
    bound = max(circuit.bound, int(np.abs(circuit.memory.bias).max()))
    field_type, start_type = signed_type(bound, np.int16), signed_type(int(np.abs(circuit.reference_fields).max()))
    slot_type = np.min_scalar_type(circuit.neurons - 1)
    tables = [_table(order, *cells) for order, cells in _cells(circuit, symmetric).items()]
    sizes = {
        "data_bytes": sum(table["size"] for table in tables)
        + circuit.cue_bytes
        + circuit.neurons * start_type.itemsize
        + circuit.slots * slot_type.itemsize * (circuit.slots < circuit.neurons),
        "stack_bytes": circuit.neurons * (field_type.itemsize + 1 + can_cycle),
    }
    cues = to_bytes(vectors.cues)
    files = render(
        "c",
        name,
        circuit=circuit,
        symmetric=symmetric,
        can_cycle=can_cycle,
        stack_bytes=sizes["stack_bytes"],
        field_type=f"{field_type}_t",
        wide_type=f"{signed_type(2 * bound + 2, np.int32)}_t",
        start_type=f"{start_type}_t",
        slot_type=f"{slot_type}_t",
        reference=_listed(to_bytes(circuit.reference[: circuit.cue_bits])),
        reference_fields=_listed(circuit.reference_fields),
        connected=_listed(circuit.connected),
        tables=tables,
        vectors=_listed(np.column_stack([cues, to_bytes(vectors.answers), vectors.stops]).ravel()),
    )
    return files, sizes


def _cells(circuit: Circuit, symmetric: bool) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each order, the weights as the header indexes them, and those of them that it reads."""
    slots, cells = circuit.slots, {}
    if circuit.matrix is not None:
        read = circuit.matrix[matrix_cells(slots, symmetric)]
        cells[1] = read if symmetric else circuit.matrix.ravel(), read
    if circuit.triples is not None:
        indices, values = circuit.triples
        if symmetric:
            rising = indices[:, 0] < indices[:, 1]
            weights = np.zeros(max(1, math.comb(slots, 3)), np.int64)
            weights[ranks_of(indices[rising], slots)] = values[rising]
            cells[2] = weights, weights
        else:
            weights = np.zeros(math.comb(slots, 2) * slots, np.int64)
            weights[ranks_of(indices[:, 1:], slots) * slots + indices[:, 0]] = values
            cells[2] = weights, values if 0 < len(values) == 3 * math.comb(slots, 3) else weights
    return cells


def _table(order: int, weights: np.ndarray, read: np.ndarray) -> dict[str, Any]:
    code = Code.holding(read)
    span = -(-(code.bits + 8 - math.gcd(code.bits, 8)) // 8)  # the most bytes that one code can touch
    packed = np.pad(to_bytes(to_bits(code.encode(weights), code.bits).ravel()), (0, span - 1))
    checksum = zlib.crc32(packed.tobytes())
    return {
        "order": order,
        "code": code,
        "span": span,
        "size": len(packed),
        "bytes": _listed(packed),
        "checksum": checksum,
    }


def _listed(values: np.ndarray) -> str:
    """The lines of an initializer."""
    words = list(map(str, values.tolist()))
    count = _LINE // (max(map(len, words)) + 2)
    return ",\n".join("    " + ", ".join(words[start : start + count]) for start in range(0, len(words), count))
