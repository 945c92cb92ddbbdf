"""Design, second order and faults, at 10% flips and 95% exact recall."""

import json
import tempfile
import time
from pathlib import Path

import numpy as np

import hebbit
from benchmarks.harness import Row, at_least, at_most, command, duration, skipped


def by_command(name, patterns, limit, most_bits=None):
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "patterns.npy"), patterns)
        start = time.perf_counter()
        result = json.loads(command("design", "patterns.npy", "-o", "m.hebbit", "--json", folder=folder))
        seconds, memory = time.perf_counter() - start, hebbit.load(Path(folder, "m.hebbit"))
    yield Row(f"`hebbit design`: {name}", duration(seconds), goal=duration(limit), met=seconds <= limit)
    job = f"Its bits (order {result['order']}, {result['levels']} levels)"
    yield at_most(job, memory.bits, most_bits) if most_bits else Row(job, f"{memory.bits:,}")
    yield at_least("Its recall on other cues", hebbit.evaluate(memory, trials=20_000, seed=99).rate, 0.95)


def rows(data):
    letters, random = hebbit.examples.letters(), np.random.default_rng(11)
    for name, patterns, bits in (
        ("260 random patterns of 256 bits", random.choice([-1, 1], (260, 256)), 135_000),
        ("360 CJK glyphs", hebbit.examples.kanji(360), 215_000),
    ):
        memory = hebbit.store(patterns, order=2, levels=2)
        yield at_most(f"Order 2, bits for {name}", memory.bits, bits)
        yield at_least("Its recall", hebbit.evaluate(memory).rate, 0.95)
    for name, share, values, goal in ("20% of cells stuck", 0.2, [-3, 3], 0.97), ("50% of cells open", 0.5, [0], 0.95):
        maps = np.where(random.random((64, 200, 200)) < share, random.choice(values, (64, 200, 200)), np.nan)
        rate = np.mean([hebbit.evaluate(hebbit.store(letters, levels=4, stuck=faults)).rate for faults in maps])
        yield at_least(f"A-Z at 4 levels, learned around {name}; mean of 64 maps", rate, goal)
    hebbit.design(letters[:3])  # so that the command finds its kernels compiled
    yield from by_command("A-Z", letters, 10, 5199)
    yield from by_command("200 CJK glyphs", hebbit.examples.kanji(200), 60)
    if data is None:
        yield skipped("`hebbit design`: 50 Unifont glyphs", "--data")
    else:
        yield from by_command("50 Unifont glyphs", np.load(data / "glyphs" / "unifont_ascii.npz")["glyphs"][:50], 60)
