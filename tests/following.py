"""Check a memory's fields, energies and dynamics against the plain reference."""

import numpy as np

import reference
from reference import random_signs


def assert_follows_reference(memory, tensors, seed):
    cues = random_signs(seed, 5, memory.neurons)
    cues[3:] *= np.random.default_rng(seed).random((2, memory.neurons)) < 0.6
    bias, given_cues = memory.bias, reference.with_nan(cues)
    assert np.array_equal(memory.fields(given_cues), [reference.fields(tensors, bias, cue) for cue in cues])
    assert np.allclose(memory.energy(given_cues), [reference.energy(tensors, bias, cue) for cue in cues], 1e-12)
    for update, limit in ("greedy", 4 * memory.neurons), ("synchronous", 21), ("sequential", 6):
        result = memory.recall(given_cues, update=update, max_steps=limit, trace=True)
        plain = memory.recall(given_cues, update=update, max_steps=limit)
        assert (plain.describe(), plain.states.tolist()) == (result.describe(), result.states.tolist())
        for cue, one in zip(cues, result, strict=True):
            course = reference.course(tensors, bias, cue, update, limit)
            assert np.array_equal(one.states, course[-1])
            assert np.array_equal(one.trace.states, course[: one.steps + 1])
            assert one.converged == ((course[-1] * reference.fields(tensors, bias, course[-1])).min() >= 0)
            if one.stop == "cycle":
                assert len(np.unique(course, axis=0)) < len(course)
            else:
                assert one.steps == len(course) - 1
