"""A memory as every export sees it: which neurons are connected, and where recall starts from."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hebbit import checks
from hebbit.memories.bam import BAM
from hebbit.memories.memory import Memory
from hebbit.memories.pair_memory import PairMemory
from hebbit.noise import corrupt
from hebbit.weights.base import Terms
from hebbit.weights.cells import directed
from hebbit.weights.engine import UPDATES, step_limit

FLIP = 0.1  # the noise of the cues that an export is timed on
MOST_NEURONS = {1: 8192, 2: 512}  # by order; either is 67 million weights


class Vectors(NamedTuple):
    """Cues and Python's results, as rows of signs."""

    cues: np.ndarray
    answers: np.ndarray
    stops: np.ndarray
    timed: int  # so many of the first cues are typical ones, and the rest are there to test


def engine_of(memory: Any) -> tuple[Memory, int]:
    """The recurrent memory that does the work, and how many of its neurons a cue sets."""
    if isinstance(memory, PairMemory):
        memory, cue_bits = memory.memory, memory.key_size
    elif isinstance(memory, Memory):
        cue_bits = memory.neurons
    else:
        raise ValueError(
            f"Only the memories of store and associate can be exported, as they have integer weights, "
            f"but this is of the type {type(memory).__name__}."
        )
    if memory.analog:
        raise ValueError(
            "A memory with analog noise cannot be exported, as no digital cell holds such weights. "
            "Export it from before damage(noise=...)."
        )
    return memory, cue_bits


def directed_terms(terms: Terms, symmetric: bool) -> Terms:
    """A row for each weight into each neuron: that neuron, and then its inputs."""
    return Terms(directed(terms.indices), terms.values.repeat(terms.indices.shape[1])) if symmetric else terms


@dataclass(frozen=True, eq=False)
class Circuit:
    """Connected neurons are numbered by slot, in the pattern's order."""

    memory: Memory
    cue_bits: int
    update: str
    step_limit: int | None

    @classmethod
    def of(cls, given: Any, update: str | None = None) -> Circuit:
        memory, cue_bits = engine_of(given)
        update = checks.choice("update", memory.update if update is None else update, UPDATES)
        if update == "random":
            raise ValueError(
                "The random update order cannot be exported, as it needs Python's random numbers. "
                "Use update='sequential', which sweeps in a fixed order, or update='greedy'."
            )
        if memory.order not in MOST_NEURONS:
            raise ValueError(
                f"Verilog and C cover orders 1 and 2, but this memory has order {memory.order}. "
                "Use to='csv' for its weights."
            )
        if memory.neurons > (most := MOST_NEURONS[memory.order]):
            raise ValueError(
                f"Verilog and C cover up to {most:,} neurons at order {memory.order}, but this memory has "
                f"{memory.neurons:,}. Use smaller patterns, or to='csv' for its weights."
            )
        # Python lets a BAM's layers alternate until they settle, which they must.
        settles = isinstance(given, BAM) and update == "sequential" and memory.symmetric
        return cls(memory, cue_bits, update, None if settles else step_limit(update, memory.neurons))

    @property
    def neurons(self) -> int:
        return self.memory.neurons

    @property
    def pair(self) -> bool:
        return self.cue_bits < self.neurons

    @property
    def answer_bits(self) -> int:
        return self.neurons - self.cue_bits or self.neurons

    @property
    def cue_bytes(self) -> int:
        return -(-self.cue_bits // 8)

    @property
    def answer_bytes(self) -> int:
        return -(-self.answer_bits // 8)

    @property
    def most_steps(self) -> int:
        return self.step_limit or 2**62

    @property
    def slots(self) -> int:
        return len(self.connected)

    @cached_property
    def _whole(self) -> tuple[np.ndarray | None, Terms | None]:
        parts = {weights.order: weights for weights in self.memory.network.weights}
        triples = directed_terms(parts[2].terms(), parts[2].symmetric) if 2 in parts else None
        return parts[1].tensor() if 1 in parts else None, triples

    @cached_property
    def is_connected(self) -> np.ndarray:
        matrix, triples = self._whole
        found = np.zeros(self.neurons, bool)
        if matrix is not None:
            found |= matrix.any(axis=0) | matrix.any(axis=1)
        if triples is not None:
            found[triples.indices] = True
        if not found.any():
            found[:2] = True  # arrays cannot be empty in Verilog or C
        return found

    @cached_property
    def connected(self) -> np.ndarray:
        """The neuron in each slot."""
        return np.flatnonzero(self.is_connected)

    @cached_property
    def matrix(self) -> np.ndarray | None:
        """First-order weights by slot: matrix[j, i] feeds i from j."""
        matrix = self._whole[0]
        return None if matrix is None else matrix[np.ix_(self.connected, self.connected)].T

    @cached_property
    def triples(self) -> Terms | None:
        """Second-order weights by slot: row (i, j, k) feeds i from j and k, with j < k."""
        triples, slot_of = self._whole[1], np.cumsum(self.is_connected) - 1
        return None if triples is None else Terms(slot_of[triples.indices], triples.values)

    @cached_property
    def bound(self) -> int:
        """No connected neuron's field is larger, and neither is any weight."""
        sizes = np.abs(self.memory.bias[self.connected])
        if self.matrix is not None:
            sizes += np.abs(self.matrix).sum(axis=0, dtype=np.int64)
        if self.triples is not None:
            np.add.at(sizes, self.triples.indices[:, 0], np.abs(self.triples.values))
        return int(sizes.max())

    @cached_property
    def reference(self) -> np.ndarray:
        """The state whose fields are worked out beforehand, with 0 for a pair's value.

        Any state would give the same answers, but the patterns' majority leaves a cue the fewest bits to change.
        A neuron without connections takes its bias's sign.
        """
        votes, patterns = self.memory.bias, self.memory.patterns
        if patterns is not None:
            votes = np.where(self.is_connected, patterns.flat.sum(axis=0), votes)
        return self.with_unknown(np.where(votes > 0, 1, -1)[None, : self.cue_bits])[0]

    @cached_property
    def reference_fields(self) -> np.ndarray:
        return self.memory.network.fields(self.reference[None])[0].astype(np.int64)

    def with_unknown(self, cues: np.ndarray) -> np.ndarray:
        return np.pad(cues.astype(np.int8), ((0, 0), (0, self.neurons - self.cue_bits)))

    def vectors(self, count: int, seed: int) -> Vectors:
        """Noisy stored patterns, and a quarter wholly random cues; those are all there is without patterns."""
        cues = np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (count, self.cue_bits))
        timed, patterns = count, self.memory.patterns
        if patterns is not None:
            timed -= count // 4
            cues[:timed] = corrupt(
                patterns.flat[np.arange(timed) % len(patterns), : self.cue_bits], flip=FLIP, seed=seed
            )
        run = self.memory.network.run(self.with_unknown(cues), self.update, self.most_steps)
        return Vectors(cues, run.states[:, -self.answer_bits :], run.stops, timed)
