"""Optimisation: cuts, tours and circuits."""

import time
from functools import partial

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from benchmarks.harness import Row, at_least, at_most, command, duration, peak_megabytes, race, skipped, threads, within
from hebbit import optimize

BEST_CUTS = {"G1": 11624, "G6": 2178, "G11": 564, "G14": 3064, "G22": 13359, "G43": 6660, "G48": 6000}
SHORTEST_TOURS = {"burma14": 3323, "ulysses16": 6859, "gr17": 2085, "bayg29": 1610, "eil51": 426}


def mean_and_seconds(solve, seeds):
    start = time.perf_counter()
    mean = np.mean([solve(seed) for seed in range(seeds)])
    return mean, (time.perf_counter() - start) / seeds


def against_dwave(name, graph, updates=2e7, seeds=6):
    """dwave-samplers at so many updates, and then hebbit with a little under a tenth of that time."""
    job = f"Mean cut of {name}, {seeds} seeds"
    try:
        import dimod
        from dwave.samplers import SimulatedAnnealingSampler
    except ImportError:
        return skipped(job, "the bench extra")
    edges, nodes = sparse.triu(graph, 1), graph.shape[0]
    model = dimod.BQM.from_numpy_vectors(np.zeros(nodes), (edges.row, edges.col, edges.data), 0, "SPIN")
    sample = partial(SimulatedAnnealingSampler().sample, model, num_sweeps=int(updates / nodes))
    theirs, their_time = mean_and_seconds(lambda seed: (edges.sum() - sample(seed=seed).first.energy) / 2, seeds)
    optimize.max_cut(graph, sweeps=1)
    ours, our_time = mean_and_seconds(
        lambda seed: optimize.max_cut(graph, seconds=their_time / 12, seed=seed).cut, seeds
    )
    ratio, rival = their_time / our_time, f"{theirs:,.1f} in {duration(their_time)}, dwave-samplers"
    met = ours >= theirs - 1e-6 and ratio >= 10
    return Row(job, f"{ours:,.1f} in {duration(our_time)}", rival, f"{ratio:.1f}", "10, as good", met)


def published_graphs(folder):
    graphs = {name: optimize.read(folder / name).matrix for name in BEST_CUTS}
    for name in "G11", "G14", "G22", "G43":
        yield against_dwave(name, graphs[name])
    for name, best in BEST_CUTS.items():
        cut = optimize.max_cut(graphs[name], seconds=10).cut
        yield at_least(f"Cut of {name} in 10 s; best known {best:,}", cut, np.ceil(0.999 * best), ",.0f")
    yield within("`hebbit solve G22`", partial(command, "solve", folder / "G22"), 2.5)


def random_graph(nodes, edges, weights=np.ones):
    ends = np.random.default_rng(0).integers(nodes, size=(2, edges))
    return sparse.triu(sparse.coo_array((weights(edges), ends), (nodes, nodes)), 1).tocsr()


LARGE = """
from benchmarks.table_optimisation import optimize, random_graph
optimize.max_cut(random_graph(1_000_000, {edges}), sweeps=5)
"""


def other_graphs():
    random = np.random.default_rng(0)
    yield against_dwave(
        "20,000 nodes with Gaussian weights", random_graph(20_000, 80_000, random.standard_normal), seeds=3
    )
    complete = sparse.csr_array(np.triu(random.choice([-1.0, 1.0], (1000, 1000)), 1))
    yield against_dwave("a complete ±1 graph of 1,000 nodes", complete, 4e6, 3)
    for edges in 2_000_000, 4_000_000:
        peak = peak_megabytes(LARGE.format(edges=edges))
        yield at_most(f"Peak MB; a million nodes, {edges:,} edges", peak, 300 + edges // 8000)
    graph = random_graph(2000, 20_000)

    def on_two():
        with threads(2):
            return optimize.max_cut(graph, sweeps=2000)

    one = partial(optimize.max_cut, graph, sweeps=2000)
    yield race("Two threads; 2,000 nodes", on_two, one, "one thread", 1.7, lambda a, b: (a.state == b.state).all())


def time_keeping():
    points = np.random.default_rng(0).random((300, 2))
    for job, solve, problem, seconds in (
        ("2,000 nodes", optimize.max_cut, random_graph(2000, 20_000), 0.1),
        ("a million nodes", optimize.max_cut, random_graph(1_000_000, 3_000_000), 2),
        ("30 cities", optimize.tour, points[:30], 0.1),
        ("300 cities", optimize.tour, points, 0.5),
    ):
        solve(np.eye(4), seconds=0.01)
        start = time.perf_counter()
        solve(problem, seconds=seconds)
        taken = time.perf_counter() - start
        yield at_most(f"Error of seconds={seconds}; {job}", abs(taken / seconds - 1), 0.1, ".1%")


def tours(folder):
    length = optimize.tour(optimize.read(folder / "hopfield_tank_10.csv")).length
    yield at_most("Tour of the ten Hopfield-Tank cities", length, 2.690671, ".6f")
    for name, shortest in SHORTEST_TOURS.items():
        found = optimize.tour(optimize.read(folder / f"{name}.tsp"))
        yield at_most(
            f"Tour of {name} over its optimum, in {duration(found.seconds)}", found.length / shortest - 1, 0.05, ".1%"
        )


def small_problems():
    random, states, optimal = np.random.default_rng(0), np.arange(2**14)[:, None] >> np.arange(14) & 1, 0
    for seed in range(50):
        Q = random.normal(size=(14, 14)) * 10 ** random.uniform(-9, 9)
        optimal += np.array_equal(
            optimize.qubo(Q, seed=seed).state, states[((states @ Q) * states).sum(axis=1).argmin()]
        )
    yield at_least("Optima of 50 QUBOs of 14 variables, at scales from 1e-9 to 1e9", optimal / 50, 1)
    values = np.linspace(0, 15, 15_001)
    right = optimize.analog_to_digital(values).code == np.floor(values + 0.5)
    yield at_least("Right codes of the 4-bit converter, 15,001 inputs", right.mean(), 1)
    errors = []
    for _ in range(50):
        program = {
            "c": random.normal(size=6),
            "A_ub": random.normal(size=(9, 6)),
            "b_ub": random.random(9),
            "bounds": (-9, 9),
        }
        errors.append(np.abs(optimize.linear_program(**program).x - linprog(**program).x).max())
    yield at_most("Largest difference from `linprog`, 50 programs", max(errors), 1e-3, ".0e")


def rows(data):
    if data is None:
        yield skipped("G-set graphs and TSPLIB tours", "--data")
    else:
        yield from published_graphs(data / "gset")
        yield from tours(data / "tsp")
    yield from other_graphs()
    yield from time_keeping()
    yield from small_problems()
