"""The size and clock rate of the Verilog core on an iCE40, without synthesis."""

import numpy as np

from hebbit.hardware.storage import Storage
from hebbit.hardware.synthesis import Size

_RAM_BITS = 4096


def estimate(storage: Storage) -> Size:
    return Size(0, sum(block_rams(storage).values()), 100)


def block_rams(storage: Storage) -> dict[str, int]:
    counts = {}
    for role, (words, width) in storage.shapes().items():
        written = role in ("margins", "state")
        if not written:
            image = storage.images[role]
            width = int(np.count_nonzero(image.min(axis=0) != image.max(axis=0)))
        options = []
        for port in 2, 4, 8, 16:
            banks = -(-words // (_RAM_BITS // port))
            options.append(banks * -(-width // port) if written and port < 16 else -(-banks * width // port))
        counts[role] = min(options)
    return counts
