"""`evaluate` for the pair, linear and dense memories, and the noise that real values get."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from hebbit import checks, progress
from hebbit.experiments.evaluation import USUAL_TRIALS, Evaluation
from hebbit.kernels.chance import key_of
from hebbit.memories.dense import DenseMemory
from hebbit.memories.linear import LinearMemory
from hebbit.memories.pair_memory import PairMemory
from hebbit.memories.pairing import copies_of
from hebbit.noise import corrupt
from hebbit.patterns import REALS, Patterns
from hebbit.rules.damage import Damage

_BATCH_VALUES = 1 << 21
# For cues: the index of the stored answer nearest to each one's, and whether that counts as recalled.
Answerer = Callable[[Patterns], tuple[np.ndarray, np.ndarray]]


def noisy(cues: Patterns, stored: Patterns | None, flip: float, erase: float, seed: int) -> Patterns:
    """As `corrupt`, but for real values too: a flip mirrors one within the range of the `stored` values."""
    if cues.coding != REALS:
        return corrupt(cues, flip=flip, erase=erase, seed=seed)
    marks = corrupt(np.ones(cues.flat.shape, np.int8), flip=flip, erase=erase, seed=seed)
    values = (stored or cues).flat
    flat = np.where(marks < 0, values.min() + values.max() - cues.flat, cues.flat)
    flat[np.isnan(marks)] = np.nan
    return cues.replace(flat=flat)


def _nearest_among(patterns: Patterns) -> Callable[[Patterns], np.ndarray]:
    finder = DenseMemory.of(patterns)
    return lambda cues: finder.recall(cues, max_steps=0).nearest


def _by_pairs(memory: PairMemory, values: Patterns, **options: Any) -> Answerer:
    nearest_value = _nearest_among(values)

    def answer(cues: Patterns) -> tuple[np.ndarray, np.ndarray]:
        signs = memory.recall(cues, **options).states[:, memory.key_size :]
        nearest = nearest_value(Patterns.from_flat(signs, values.pattern_shape))
        return nearest, (signs == values.flat[nearest]).all(axis=1)

    return answer


def evaluate_other(
    memory: Any, flip: float, erase: float, trials: int | None, update: str | None, damage: Damage, chips: int
) -> Evaluation:
    """A pair or dense memory must give the exact answer, and a linear one an answer nearest to the right value."""
    if isinstance(memory, PairMemory) and memory.pairing is not None:
        values = memory.pairing.values

        def on_chip(chip: int) -> Answerer:
            faulty = memory.damage(**asdict(replace(damage, seed=_seed(damage.seed, 4, chip)))) if damage else memory
            return _by_pairs(faulty, values, update=update, seed=damage.seed)

        chips = checks.whole("chips", chips, 1) if damage else 1
        return _measure(memory.pairing.keys, values, on_chip, chips, flip, erase, trials, damage)
    if not isinstance(memory, DenseMemory | LinearMemory):
        raise ValueError(f"evaluate needs a memory that was stored from patterns, but got {memory!r:.80}.")
    if damage or update is not None:
        raise ValueError(f"A {memory.kind} memory has no {'cells that could fail' if damage else 'update order'}.")

    def answer(cues: Patterns) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(memory, LinearMemory):
            return memory.identify(cues).nearest, np.ones(len(cues), bool)
        result = memory.recall(cues)
        return result.nearest, result.match >= 0

    keys, answers = (memory.keys, memory.values) if isinstance(memory, LinearMemory) else (memory.patterns[:],) * 2
    return _measure(keys, answers, lambda _: answer, 1, flip, erase, trials, damage)


def _seed(seed: int, *purpose: int) -> int:
    return int(key_of(seed, *purpose)) >> 1


def _measure(
    keys: Patterns,
    answers: Patterns,
    on_chip: Callable[[int], Answerer],
    chips: int,
    flip: float,
    erase: float,
    trials: int | None,
    damage: Damage,
) -> Evaluation:
    """Keys that share an answer are no rivals to each other."""
    count, size, homes = len(keys), max(64, _BATCH_VALUES // keys.neurons), copies_of(answers.flat)
    trials = -(-USUAL_TRIALS // count) * count if trials is None else checks.whole("trials", trials, 1)
    turns, nearest_key = np.random.default_rng(damage.seed).permutation(count), _nearest_among(keys)
    (tried, recalled), matched, rates = np.zeros((2, count), np.int64), 0, []
    confusions, chips = Counter[tuple[int, int]](), min(chips, trials)
    with progress.track("Evaluating", trials) as advance:
        for chip in range(chips):
            answer, before = on_chip(chip), recalled.sum()
            first, last = chip * trials // chips, (chip + 1) * trials // chips
            for start in range(first, last, size):
                sources = turns[np.arange(start, min(start + size, last)) % count]
                cues = noisy(keys[sources], keys, flip, erase, _seed(damage.seed, 1, start))
                nearest, exact = answer(cues)
                astray = homes[nearest] != homes[sources]
                np.add.at(tried, sources, 1)
                np.add.at(recalled, sources[exact & ~astray], 1)
                confusions.update(zip(sources[astray].tolist(), nearest[astray].tolist(), strict=True))
                matched += int(np.count_nonzero(homes[nearest_key(cues)] == homes[sources]))
                advance(len(sources))
            rates.append(float(recalled.sum() - before) / (last - first))
    rivals = np.full(count, -1)
    for (source, rival), _ in reversed(confusions.most_common()):
        rivals[source] = rival
    return Evaluation(
        keys, flip, erase, tried, recalled, rivals, matched / trials, damage, tuple(rates if damage else ())
    )
