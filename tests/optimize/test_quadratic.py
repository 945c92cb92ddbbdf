import itertools
import re
import subprocess
import sys
import tracemalloc
import unittest

import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from hebbit import optimize
from hebbit.optimize import budget

seeds = st.integers(0, 2**32)
TRIANGLE = np.array([[0, 1, 2], [0, 0, 4], [0, 0, 0]])


def all_bits(count):
    return np.array(list(itertools.product([0, 1], repeat=count)))


def random_graph(nodes, edges, seed=0, weights=np.ones):
    ends = np.random.default_rng(seed).integers(nodes, size=(2, edges))
    return sparse.triu(sparse.coo_array((weights(edges), ends), (nodes, nodes)), 1).tocsr()


@pytest.mark.kernels
@given(seeds, st.integers(1, 12), st.integers(-40, 40), st.sampled_from([0, 5]))
def test_ising_reaches_the_brute_force_optimum_at_any_scale(seed, count, power, spread):
    random = np.random.default_rng(seed)
    values = random.normal(size=(count, count)) * 10 ** random.uniform(power - spread, power + spread, (count, count))
    h, J = values.diagonal(), np.triu(values, 1)
    states = 2 * all_bits(count) - 1
    lowest = (states @ h + ((states @ J) * states).sum(axis=1)).min()
    found = optimize.ising(h, J, sweeps=200, seed=seed)
    assert found.energy == pytest.approx(lowest, rel=1e-12, abs=0)
    assert found.energy == pytest.approx(h @ found.state + found.state @ J @ found.state, rel=1e-12, abs=0)


@pytest.mark.kernels
@given(seeds, st.integers(1, 12), st.sampled_from([0, 10, 10**6]), st.booleans())
def test_qubo_reaches_the_brute_force_optimum_under_any_penalty(seed, count, penalty, whole):
    random = np.random.default_rng(seed)
    groups = random.integers(3, size=count)
    Q = random.integers(-9, 10, (count, count)) if whole else random.normal(size=(count, count))
    Q = Q + penalty * ((groups[:, None] == groups) - 2 * np.eye(count))
    states, found = all_bits(count), optimize.qubo(Q, sweeps=500, seed=seed)
    assert found.energy == pytest.approx(((states @ Q) * states).sum(axis=1).min(), abs=1e-7)
    assert found.energy == pytest.approx(found.state @ Q @ found.state, abs=1e-7)
    assert found.history.best[-1] == pytest.approx(found.energy, abs=1e-6)


@pytest.mark.kernels
@pytest.mark.parametrize("density", [0.05, 1])
@pytest.mark.parametrize("whole", [True, False])
def test_a_planted_state_is_found_in_every_layout_and_number_type(density, whole):
    random = np.random.default_rng(1)
    planted = random.choice([-1, 1], 150)
    sizes = random.integers(1, 4, (150, 150)) if whole else random.uniform(0.5, 1, (150, 150))
    sizes = np.triu(sizes * (random.random((150, 150)) < density))
    found = optimize.ising(-planted, -sizes * np.outer(planted, planted), sweeps=300)
    assert found.state.tolist() == planted.tolist()
    assert found.energy == pytest.approx(-150 - np.triu(sizes, 1).sum())
    assert found.history.best[-1] == pytest.approx(found.energy, rel=1e-5)


@pytest.mark.kernels
@pytest.mark.parametrize("density", [0.05, 1])
def test_the_answer_to_a_frustrated_problem_is_a_local_minimum_whose_energy_was_tracked(density):
    random = np.random.default_rng(2)
    h, J = (
        random.integers(-2, 3, 200),
        np.triu(random.choice([-1, 1], (200, 200)) * (random.random((200, 200)) < density), 1),
    )
    found = optimize.ising(h, J, sweeps=100)
    assert (found.state * (h + (J + J.T) @ found.state) <= 0).all()
    assert found.history.best[-1] == found.energy
    assert (np.diff(found.history.best) <= 0).all()


def test_a_bipartite_torus_is_cut_whole():
    ring = sparse.eye_array(20, k=1) + sparse.eye_array(20, k=19)
    assert optimize.max_cut(sparse.kronsum(ring, ring), sweeps=500).cut == 800


@pytest.mark.parametrize(
    "graph",
    [
        TRIANGLE,
        TRIANGLE.T.tolist(),
        TRIANGLE + TRIANGLE.T + 9 * np.eye(3),
        TRIANGLE + TRIANGLE.T * (1 + 1e-15),
        sparse.coo_matrix(TRIANGLE),
        sparse.csc_array(TRIANGLE + TRIANGLE.T),
        {(0, 1): 1, (2, 0): 2, (1, 2): 4},
        {(0, 1): 1, (2, 0): 2, (1, 2): 4, (2, 1): 4},
    ],
)
def test_each_edge_counts_once_however_the_graph_is_given(graph):
    found = optimize.max_cut(graph, sweeps=20)
    assert (found.state.tolist(), found.cut, found.energy) == ([1, 1, -1], pytest.approx(6), pytest.approx(-5))


def test_ising_takes_its_terms_in_any_usual_form():
    forms = [([1, 0, 0], TRIANGLE), (TRIANGLE, [1, 0, 0]), ({0: 1}, {(0, 1): 1, (0, 2): 2, (1, 2): 4})]
    assert [optimize.ising(*terms, sweeps=20).energy for terms in forms] == [-6] * 3
    assert optimize.ising(TRIANGLE, sweeps=20).energy == -5
    assert optimize.ising([1, -2], sweeps=20).state.tolist() == [-1, 1]
    assert optimize.max_cut(np.zeros((4, 4)), sweeps=20).cut == 0


def test_input_is_left_unchanged():
    graph = sparse.csr_array(([1.0, 0.0, 2.0], [2, 1, 2], [0, 3, 3, 3]), (3, 3))
    assert optimize.max_cut(graph, sweeps=5).cut == 3
    assert (graph.data.tolist(), graph.indices.tolist()) == ([1, 0, 2], [2, 1, 2])


@pytest.mark.parametrize("weights", [np.ones, np.random.default_rng(3).standard_normal])
@pytest.mark.parametrize("levels", [None, 3])
def test_scaling_all_coefficients_gives_the_same_answer(weights, levels):
    graph = random_graph(200, 800, weights=weights)
    states = [optimize.max_cut(graph * scale, sweeps=50, levels=levels).state.tolist() for scale in (1, 0.001, 1000)]
    assert states[0] == states[1] == states[2]


def test_a_seed_gives_the_same_state_on_any_number_of_threads(monkeypatch):
    def state(threads, seed):
        monkeypatch.setenv("HEBBIT_THREADS", threads)
        return optimize.max_cut(random_graph(500, 2000), sweeps=40, replicas=100, seed=seed).state.tolist()

    assert state("1", 5) == state("3", 5) != state("1", 6)


def test_the_search_ends_when_its_clock_says_so(monkeypatch):
    monkeypatch.setenv("HEBBIT_THREADS", "1")
    graph = random_graph(100, 300)
    best = optimize.max_cut(graph, sweeps=300).cut
    ticks = itertools.count()
    monkeypatch.setattr(budget.time, "perf_counter", lambda: next(ticks) * 1e-3)
    found = optimize.max_cut(graph, seconds=5)
    assert (found.seconds, found.cut) == (pytest.approx(5, rel=0.03), best)


def test_a_sparse_graph_takes_memory_in_proportion_to_its_edges():
    graph = random_graph(100_000, 200_000)
    optimize.max_cut(TRIANGLE, sweeps=1)
    tracemalloc.start()
    found = optimize.max_cut(graph, sweeps=3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 * graph.nnz
    assert found.cut > 0.75 * graph.nnz


def test_one_bit_couplings_solve_the_problem_of_signs_and_are_scored_on_the_true_one():
    J = np.triu(np.random.default_rng(4).standard_cauchy((12, 12)), 1)
    found, states = optimize.ising(J, levels=2, sweeps=200), 2 * all_bits(12) - 1
    assert np.array_equal(found.couplings.toarray(), np.sign(J + J.T))
    assert found.state @ np.sign(J) @ found.state == ((states @ np.sign(J)) * states).sum(axis=1).min()
    assert found.energy == pytest.approx(found.state @ J @ found.state)
    assert found.energy > ((states @ J) * states).sum(axis=1).min() + 1


@pytest.mark.parametrize("quantizer", ["clipped", "equal-area", "linear", "lloyd-max"])
def test_fine_levels_keep_the_balance_of_biases_and_couplings(quantizer):
    Q = np.random.default_rng(5).normal(size=(12, 12))
    found = optimize.qubo(Q, levels=64, quantizer=quantizer, sweeps=200)
    assert len(set(found.couplings.data)) <= 64
    assert found.energy == pytest.approx(((all_bits(12) @ Q) * all_bits(12)).sum(axis=1).min(), rel=0.02)


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        ([[0, 1], [2, 0]], {}, "graph must be symmetric or triangular, but graph[0, 1] is 1 and graph[1, 0] is 2."),
        ([[0, np.nan], [0, 0]], {}, "but graph[0, 1] is nan."),
        ([[0, 1, 2]], {}, "graph must be a square matrix of at least one row, but has shape (1, 3)."),
        ([[0, 1], [1]], {}, "graph must be real numbers, in rows of one length."),
        ({("a", "b"): 1}, {}, "use HopfieldSampler"),
        (sparse.coo_array((10**12, 10**12)), {}, "graph has 1,000,000,000,000 variables, but the limit is"),
        (TRIANGLE, {"seconds": 0}, "seconds must be more than 0."),
        (TRIANGLE, {"sweeps": 0}, "sweeps must be at least 1"),
        (TRIANGLE, {"quantizer": "linear"}, "quantizer='linear' needs a number of levels"),
    ],
)
def test_bad_input_is_named(graph, options, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        optimize.max_cut(graph, **options)


@dimod.testing.load_sampler_bqm_tests(optimize.HopfieldSampler)
class TestDimodsOwnChecks(unittest.TestCase):
    def test_interface(self):
        dimod.testing.assert_sampler_api(optimize.HopfieldSampler())


@pytest.mark.parametrize("vartype", ["SPIN", "BINARY"])
def test_the_sampler_gives_its_reads_and_agrees_with_the_exact_solver(vartype):
    model = dimod.generators.gnp_random_bqm(list("abcdefghij"), 0.7, vartype, random_state=1)
    samples = optimize.HopfieldSampler().sample(model, num_reads=70, num_sweeps=100, seed=1)
    dimod.testing.assert_sampleset_energies(samples, model)
    assert len(samples) == 70
    assert samples.first.sample == dimod.ExactSolver().sample(model).first.sample


def test_only_the_sampler_needs_dimod():
    code = """
import sys; sys.modules["dimod"] = None
import hebbit
from hebbit.optimize import *
print(hebbit.optimize.analog_to_digital(2.2).code)
hebbit.optimize.HopfieldSampler
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "2\n"
    assert done.stderr.endswith('HopfieldSampler needs dimod. In a clone of hebbit, run: pip install ".[dimod]"\n')
