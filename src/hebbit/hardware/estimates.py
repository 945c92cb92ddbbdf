"""The size and clock rate of the Verilog core on an iCE40, without synthesis.

The RAMs are counted. The factors for LUTs and the clock are least-squares fits to Yosys 0.71 and nextpnr 0.11, on 113
and 34 exports of every kind; the benchmarks show when a change to the core calls for new ones.
"""

import math
from typing import NamedTuple

import numpy as np

from hebbit.hardware.storage import Storage
from hebbit.hardware.synthesis import DEVICE_CELLS, DEVICE_RAMS, Size

_RAM_BITS = 4096
_CELLS_A_LUT = 1.45  # flip-flops and carries without a LUT take cells too
_RAM_COST = 128  # to Yosys, a block RAM is worth so many multiplexer inputs


class Blocks(NamedTuple):
    rams: int
    banks: int  # a deep memory is cut into so many, and a multiplexer joins them
    width: int


def estimate(storage: Storage) -> Size:
    circuit, code, width = storage.circuit, storage.code, storage.margin_bits
    blocks, second_order = block_rams(storage), circuit.triples is not None
    key_bits = width if circuit.update == "greedy" or circuit.pair else 2
    tabled, queued = bool(code.levels), len(storage.constants) > 0
    lane = 3 + 1.79 * width + 2.18 * key_bits + 4.2 * (circuit.update == "synchronous") + 3.5 * second_order
    if tabled:
        lane += 0.39 * min(width, 2**code.bits) + 0.19 * width * max(0, 2**code.bits // 4 - 2)
    if circuit.pair:
        lane += 3.14 * width + 2.73 * code.bits * (not tabled)
    control = 84 + (5.3 + 11.8 * second_order) * storage.slot_bits + 2.83 * queued * (width + storage.slot_bits)
    multiplexers = 0.96 * sum((part.banks - 1) * part.width for part in blocks.values())
    luts, rams = round(storage.lanes * lane + control + multiplexers), sum(part.rams for part in blocks.values())
    nanoseconds = 5.8 + 0.09 * key_bits + 0.02 * width + 0.17 * math.log2(blocks["weights"].banks)
    nanoseconds += 0.53 * circuit.pair + 0.97 * tabled + 0.27 * queued
    fits = rams <= DEVICE_RAMS and luts * _CELLS_A_LUT <= DEVICE_CELLS
    return Size(luts, rams, round(1000 / nanoseconds) if fits else None)


def block_rams(storage: Storage) -> dict[str, Blocks]:
    """Each memory in the shape of block that Yosys finds cheapest, the narrowest on a tie."""
    chosen = {}
    for role, (words, width) in storage.shapes().items():
        written = role in ("margins", "state")
        if not written:  # a bit that is the same in every word is not stored
            image = storage.images[role]
            width = int(np.count_nonzero(image.min(axis=0) != image.max(axis=0)))
        shapes = []
        for port in 2, 4, 8, 16:
            banks = -(-words * port // _RAM_BITS)
            # Banks can share a block if they need no write enables of their own; only the widest port has those.
            count = banks * -(-width // port) if written and port < 16 else -(-banks * width // port)
            cost = _RAM_COST * count + (banks - 1) * width + banks * (written and banks > 1)
            shapes.append((cost // 2, port, Blocks(count, banks, width)))
        chosen[role] = min(shapes)[2]
    return chosen
