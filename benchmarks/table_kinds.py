"""Pair, linear and dense memories: cues with 10% flips, 1,000 of them where timed."""

from functools import partial

import numpy as np

import hebbit
from benchmarks import baselines
from benchmarks.harness import at_least, at_most, race, skipped


def pair_rate(memory, side, cues_each=40):
    given, wanted = (memory.keys, memory.values)[:: 1 if side == "keys" else -1]
    cues = hebbit.corrupt(np.repeat(given, cues_each, axis=0), flip=0.1, seed=1)
    answers = getattr(memory.recall(**{side: cues}), "values" if side == "keys" else "keys")
    return (answers == np.repeat(wanted, cues_each, axis=0)).reshape(len(cues), -1).all(axis=1).mean()


def pair_quality():
    letters = hebbit.associate(hebbit.examples.letters(), hebbit.examples.letters("5x7"), levels=4)
    yield at_least("A-Z at 10x20 to A-Z at 5x7, 4 levels", pair_rate(letters, "keys", 400), 0.98)
    cases = (
        ("CJK glyphs", hebbit.examples.kanji(200), 0.93),
        ("256 random bits", baselines.random_case(256, 200)[0], 0.99),
    )
    for name, patterns, goal in cases:
        memory = hebbit.associate(patterns[:100], patterns[100:], levels=4)
        for side in "keys", "values":
            yield at_least(f"100 pairs of {name}, 4 levels, from the {side}", pair_rate(memory, side), goal)


def ill_conditioned():
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(size, 100)))[0] for size in (100, 256))
    keys, values = (left * np.logspace(0, -6, 100)) @ right.T, random.normal(size=(100, 64))
    for rule in "least-squares", "gram-schmidt":
        error = np.abs(hebbit.linear(keys, values, rule=rule).recall(keys) - values).max()
        yield at_most(f"Linear, {rule}: largest error at a condition number of 1e6", error, 1e-9, ".1e")


def mnist(data):
    if data is None:
        yield skipped("Dense recall of MNIST", "--data")
        return
    with np.load(data / "mnist_5k.npz") as file:
        grey = next(array for array in file.values() if array.ndim > 1).reshape(-1, 784).astype(np.float32) / 255
    own = np.arange(len(grey))
    for name, images in ("grey", grey), ("binary", (grey > 0.5).astype(np.float32)):
        memory = hebbit.dense(images)
        yield at_least(
            f"Dense, 5,000 {name} MNIST images, from themselves", (memory.recall(images).match == own).mean(), 1
        )
        flipped = np.abs(images - hebbit.corrupt(np.zeros_like(images), flip=0.1, seed=1))
        halves = np.where(np.arange(784) < 392, images, np.nan)
        for damage, cues, known in ("10% flips", flipped, 784), ("the lower half unknown", halves, 392):
            stored = images[:, :known].astype(float)
            nearest = (cues[:, :known] @ stored.T - (stored**2).sum(axis=1) / 2).argmax(axis=1)
            rate, goal = (memory.recall(cues).match == own).mean(), (nearest == own).mean() - 0.01
            yield at_least(f"The same with {damage}, against nearest neighbour less a point", rate, goal)


def attention(patterns, cues, gain):
    scores = cues @ patterns.T
    scores -= scores.max(axis=1, keepdims=True)
    scores *= gain
    np.exp(np.maximum(scores, -60, out=scores), out=scores)  # subnormal weights would slow the product
    return scores @ patterns / scores.sum(axis=1, keepdims=True)


def close(ours, theirs):
    return np.allclose(ours.states, theirs, atol=1e-3)


def dense_speed():
    for neurons, count, goal in (1024, 10_000, 5), (256, 100, 1):
        patterns, cues = baselines.random_case(neurons, count)
        blas = partial(attention, patterns.astype(np.float32), cues.astype(np.float32), np.float32(0.25))
        ours = partial(hebbit.dense(patterns).recall, cues)
        yield race(f"Binary dense recall; N={neurons}, P={count:,}", ours, blas, "one BLAS attention step", goal, close)
    for neurons, count in (1024, 10_000), (784, 5000), (64, 50_000), (256, 100):
        random = np.random.default_rng(count)
        patterns = random.standard_normal((count, neurons), np.float32)
        cues = patterns[random.integers(count, size=1000)] + 0.3 * random.standard_normal((1000, neurons), np.float32)
        patterns /= np.linalg.norm(patterns, axis=1, keepdims=True)  # attention needs equal lengths
        cues /= np.linalg.norm(cues, axis=1, keepdims=True)
        ours, blas = partial(hebbit.dense(patterns).recall, cues), partial(attention, patterns, cues, np.float32(100))
        yield race(f"Real dense recall; N={neurons}, P={count:,}", ours, blas, "one BLAS attention step", 1, close)


def blas_bam(to_values, to_keys, cues):
    """Layers in turn. A cue leaves the batch as soon as one layer stays as it is."""
    layers, fields = [cues.astype(np.float32), None], (to_keys, to_values)
    layers[1], live, layer = np.sign(to_values(layers[0]) - np.float32(0.5)), np.arange(len(cues)), 0
    own, other = layers
    while len(live):
        new = np.sign(fields[layer](other) + np.float32(0.5) * own)
        changed = (new != own).any(axis=1)
        live, own, other = live[changed], other[changed], new[changed]
        layers[layer][live], layer = other, 1 - layer
    return layers[1]


def same_values(ours, theirs):
    return np.array_equal(ours.values, theirs)


def bam_speed():
    for neurons, count in (256, 15), (1024, 61):
        keys, cues = baselines.random_case(neurons, count)
        values = baselines.random_case(neurons, count, seed=1)[0]
        for levels in None, 4:
            memory = hebbit.associate(keys, values, bipartite=True, levels=levels)
            job = f"BAM recall, {f'{levels} levels' if levels else 'exact weights'}; {neurons} + {neurons}, P={count}"
            blas = partial(blas_bam, *map(baselines.matrix_fields, (memory.weights, memory.weights.T)), cues)
            yield race(job, partial(memory.recall, cues), blas, "BLAS", 4, same_values)


def rows(data):
    for part in pair_quality(), ill_conditioned(), mnist(data), dense_speed(), bam_speed():
        yield from part
