"""Small, awkward memories to export (ties, cycles, step limits, odd sizes), and the programs that run them."""

import itertools
import os
import shutil
import subprocess

import numpy as np
import pytest

from hebbit.memories.memory import Memory
from hebbit.memories.pair_memory import PairMemory
from hebbit.rules.recipe import Cost
from hebbit.weights.cells import from_tensor
from hebbit.weights.network import Network
from reference import distinct

LEVELS = {
    "binary": [-1, 1],
    "ternary": [-1, 0, 0, 1],
    "four": [-3, -1, 1, 3],
    "even": [-4, -2, 0, 2, 4, 6],
    "uneven": [-47, -14, 14, 47],
    "positive": [5],
    "wide": [-(2**29), -77_777, 0, 1, *range(100, 140), 2**29 + 1],
}


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            (pytest.fail if os.environ.get("HEBBIT_REQUIRE_TOOLS") == "1" else pytest.skip)(f"needs {program}")


def shell(command, folder):
    """The exit status, and all that was printed."""
    done = subprocess.run(command, shell=True, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def random_tensor(rng, neurons, order, levels, symmetric):
    drawn = rng.choice(levels, (neurons,) * (order + 1))
    indices = np.indices(drawn.shape)
    first = 0 if symmetric else 1
    indices[first:] = np.sort(indices[first:], axis=0)
    return drawn[tuple(indices)] * distinct(neurons, order)


def awkward(seed, neurons, levels, update, orders=(1,), symmetric=True, loose=0.25, key=None):
    """Random weights. A share of the neurons has none, and biases from 0 to beyond any field."""
    rng = np.random.default_rng(seed)
    values, alone = LEVELS[levels], rng.random(neurons) < loose
    weights = []
    for order in orders:
        tensor = random_tensor(rng, neurons, order, values, symmetric)
        for axis in range(order + 1):
            tensor.swapaxes(0, axis)[alone] = 0
        weights.append(from_tensor(tensor))
    scale = min(abs(value) for value in values if value)
    bias = scale * np.where(alone, rng.choice([0, 1, -1, 1, 2, -3, 900], neurons), rng.integers(-2, 3, neurons))
    memory = Memory(Network(tuple(weights), bias), Cost(1, len(values)), update=update)
    return memory if key is None else PairMemory(memory, (key,), (neurons - key,))


def spread():
    """Each update order, with and without symmetry and pairs, at each mix of orders: a name, a memory and lanes."""
    kinds = itertools.product([(1,), (2,), (1, 2)], ["greedy", "synchronous", "sequential"], [True, False], [0, 1])
    for seed, (orders, update, symmetric, pair) in enumerate(kinds):
        rng = np.random.default_rng(seed)
        neurons = int(rng.choice([11, 13, 19, 21] if orders == (1,) else [6, 7, 9]))
        names = list(LEVELS) if orders == (1,) else list(LEVELS)[:-1]  # 64-bit fields are compiled apart
        levels, key = names[(seed + seed // 12) % len(names)], int(rng.integers(2, neurons - 1)) if pair else None
        memory = awkward(seed, neurons, levels, update, orders, symmetric, rng.choice([0, 0.25, 0.25]), key)
        words = ["order", *map(str, orders), update, levels, "symmetric" * symmetric, "pair" * pair]
        yield "-".join(filter(None, words)), memory, int(rng.choice([1, 2, 3, 4, 5, 8, 16]))
