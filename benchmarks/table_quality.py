"""Exact recall under the default rule, from cues with 10% flips."""

import numpy as np

import hebbit
from benchmarks.harness import at_least, skipped


def most_held(patterns, levels):
    """The longest run of first patterns that comes back 95% of the time, by bisection."""
    low, high = 1, len(patterns)
    while high - low > 1:
        middle = (low + high) // 2
        held = hebbit.evaluate(hebbit.store(patterns[:middle], levels=levels), trials=4000).rate >= 0.95
        low, high = (middle, high) if held else (low, middle)
    return low


def rows(data):
    letters, glyphs = hebbit.examples.letters(), hebbit.examples.kanji(400)
    random = np.random.default_rng(7).choice(np.int8([-1, 1]), (300, 256))
    for levels, random_goal, glyph_goal in (2, 85, 120), (4, 130, 185), (16, 155, 230):
        rate = hebbit.evaluate(hebbit.store(letters, levels=levels), trials=26_000).rate
        yield at_least(f"A-Z at 10x20, {levels} levels", rate, 0.99)
        yield at_least(
            f"Random patterns of 256 bits held at 95%, {levels} levels", most_held(random, levels), random_goal, "d"
        )
        yield at_least(f"CJK glyphs held at 95%, {levels} levels", most_held(glyphs, levels), glyph_goal, "d")
    cues = np.asarray(glyphs[:100], float)
    cues[:, :9] = np.nan
    rate = (hebbit.store(glyphs[:100]).recall(cues).match == np.arange(100)).mean()
    yield at_least("100 CJK glyphs with the top half unknown", rate, 0.9)
    job = "pict.dat: the tenth picture recalls the first of three"
    if data is None:
        yield skipped(job, "--data")
    else:
        pictures = hebbit.read(data / "wild" / "pict.dat", shape=(32, 32))
        yield at_least(job, hebbit.store(pictures[:3]).recall(pictures[9]).match == 0, 1, ".0%")
