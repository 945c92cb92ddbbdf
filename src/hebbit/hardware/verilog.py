"""The files of a Verilog export: the core with this memory's parameters, its RAM contents and its testbench."""

import zlib

import numpy as np

from hebbit.hardware.circuit import Vectors
from hebbit.hardware.coding import hex_lines, to_bits, to_bytes
from hebbit.hardware.rendering import render
from hebbit.hardware.storage import Storage
from hebbit.hardware.synthesis import NEXTPNR_OPTIONS, yosys_script
from hebbit.weights.engine import UPDATES


def verilog_files(storage: Storage, name: str, vectors: Vectors, cycles: np.ndarray) -> dict[str, str]:
    circuit = storage.circuit
    contents, files = {}, []
    for role, image in storage.images.items():
        file, digits = f"{name}_{role}.hex", -(-image.shape[1] // 4)
        contents[f"rtl/{file}"] = hex_lines(image)
        checksum = zlib.crc32(to_bytes(image).tobytes())
        files.append({"role": role, "name": file, "words": len(image), "bytes": -(-digits // 2), "checksum": checksum})
    for role, signs in ("cues", vectors.cues), ("answers", vectors.answers):
        contents[f"tb/{name}_{role}.hex"] = hex_lines(signs > 0)
    contents[f"tb/{name}_cycles.hex"] = hex_lines(to_bits(cycles, 32))
    modules = ["top", "core", "lanes", "search", "rows"][: 4 if circuit.triples is None else 5]
    contents |= render(
        "verilog",
        name,
        circuit=circuit,
        cue_bytes=circuit.cue_bytes,
        answer_bytes=circuit.answer_bytes,
        parameters=_parameters(storage),
        files=files,
        modules=modules,
        vectors=len(cycles),
        lanes=storage.lanes,
        yosys_script=yosys_script(name, " ".join(f"{name}_{module}.v" for module in modules), "../build/"),
        nextpnr_options=" ".join(NEXTPNR_OPTIONS),
    )
    if "rows" not in modules:
        del contents[f"rtl/{name}_rows.v"]
    return contents


def _literal(bits: np.ndarray) -> str:
    return f"{bits.size}'h{hex_lines(bits.reshape(1, -1)).strip()}"


def _parameters(storage: Storage) -> dict[str, int | str]:
    circuit, code, width = storage.circuit, storage.code, storage.margin_bits
    reference = circuit.reference[circuit.connected]
    parameters: dict[str, int | str] = {
        "NEURONS": circuit.neurons,
        "CUE_BITS": circuit.cue_bits,
        "SLOTS": circuit.slots,
        "LANES": storage.lanes,
        "UPDATE": UPDATES[circuit.update],
        "STEP_LIMIT": circuit.step_limit or 0,
        "MARGIN_BITS": width,
        "CODE_BITS": code.bits,
    }
    if code.levels:
        levels = np.pad(code.levels, (0, (1 << code.bits) - len(code.levels)), "edge")
        parameters |= {"TABLED": 1, "LEVELS": _literal(to_bits(levels, width))}
    else:
        parameters |= {"CODE_SHIFT": code.shift, "CODE_LOW": f"{width}'d{code.low}"}
    if circuit.triples is not None:
        parameters["FIRST_ORDER"] = f"1'b{circuit.matrix is not None:d}"
        parameters |= {"CUE_SLOTS": int(np.count_nonzero(reference)), "REFERENCE": _literal(reference > 0)}
    return parameters | {
        "CONSTANTS": len(storage.constants),
        "CONSTANT_AT": storage.constant_at,
        "PLACES": storage.places,
    }
