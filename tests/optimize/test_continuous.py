import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from hebbit import optimize
from hebbit.optimize.competitive import winners

seeds = st.integers(0, 2**32)
# The ten cities that the literature attributes to Hopfield and Tank (1985).
TEN_CITIES = np.array(
    [
        [0.4000, 0.2439, 0.1707, 0.2293, 0.5171, 0.8732, 0.6878, 0.8488, 0.6683, 0.6195],
        [0.4439, 0.1463, 0.2293, 0.7610, 0.9414, 0.6536, 0.5219, 0.3609, 0.2536, 0.2634],
    ]
).T


def length(distances, order):
    return sum(distances[a, b] for a, b in zip(order, np.roll(order, -1), strict=True))


def shortest(distances):
    orders = np.array([(0, *rest) for rest in itertools.permutations(range(1, len(distances)))])
    return distances[orders, np.roll(orders, -1, axis=1)].sum(axis=1).min()


@pytest.mark.parametrize("options", [{"restarts": 32}, {"method": "1985", "restarts": 200}])
def test_the_ten_cities_give_their_known_optimum(options):
    found = optimize.tour(cdist(TEN_CITIES, TEN_CITIES), **options)
    assert round(found.length, 6) == 2.690671
    assert found.order.tolist() == [0, 2, 1, 9, 8, 7, 6, 5, 4, 3]


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
def test_four_cities_need_no_tuning_at_any_scale(scale):
    found = optimize.tour(scale * np.array([[0, 0], [1, 2], [1, 0], [0, 2]]))
    assert (found.order.tolist(), found.length) == ([0, 2, 1, 3], pytest.approx(6 * scale))


@pytest.mark.kernels
@given(seeds, st.integers(2, 8), st.booleans())
def test_small_tours_are_optimal_with_one_way_roads_too(seed, cities, one_way):
    random = np.random.default_rng(seed)
    points = random.random((cities, 2))
    distances = cdist(points, points) * random.uniform(1, 1 + one_way, (cities, cities))
    assert optimize.tour(distances, restarts=48, seed=seed).length == pytest.approx(shortest(distances))


@pytest.mark.filterwarnings("error")
@given(seeds, st.integers(1, 40), st.sampled_from(["equal", "repeated", "remote", "signed", "barred"]))
def test_every_tour_is_valid_and_has_the_length_it_claims(seed, cities, kind):
    random = np.random.default_rng(seed)
    points = random.integers(2, size=(cities, 2)) if kind == "repeated" else random.standard_cauchy((cities, 2)) ** 3
    distances = {
        "equal": np.full((cities, cities), float(seed % 2)),
        "signed": random.normal(size=(cities, cities)),
        "barred": np.where(random.random((cities, cities)) < 0.5, 1e12, 1),
    }.get(kind, cdist(points, points)) * (1 - np.eye(cities))
    found = optimize.tour(distances, restarts=1, seed=seed, polish="2-opt" if seed % 3 else None)
    assert sorted(found.order) == list(range(cities))
    assert found.length == pytest.approx(length(distances, found.order))
    assert found.length <= found.network_length == found.lengths[0]


@pytest.mark.kernels
def test_a_lattice_of_48_cities_comes_within_5_percent():
    points = np.random.default_rng(0).permutation(list(itertools.product(range(6), range(8))))
    assert optimize.tour(points, restarts=32).length <= 1.05 * 48


def test_a_tour_is_the_same_at_any_scale_and_on_any_number_of_threads(monkeypatch):
    def order(threads, scale):
        monkeypatch.setenv("HEBBIT_THREADS", threads)
        return optimize.tour(np.random.default_rng(1).random((40, 2)) * scale, restarts=20).order.tolist()

    assert order("1", 1) == order("3", 1) == order("1", 0.001) == order("1", 1000)


def test_polish_is_reported_apart_and_leaves_no_better_reversal():
    distances = np.random.default_rng(2).random((25, 25))
    distances += distances.T
    plain, polished = (optimize.tour(distances, restarts=1, polish=polish) for polish in (None, "2-opt"))
    assert polished.length < polished.network_length == plain.length
    order = polished.order.tolist()
    for start, stop in itertools.combinations(range(26), 2):
        assert length(distances, order[:start] + order[start:stop][::-1] + order[stop:]) > polished.length - 1e-9


def test_the_1985_network_says_so_when_it_settles_on_no_tour():
    with pytest.warns(UserWarning, match="settled on no valid tour"):
        found = optimize.tour(np.random.default_rng(0).random((30, 2)), method="1985", restarts=1)
    assert sorted(found.order) == list(range(30))


def test_the_strongest_neuron_wins_a_contested_city():
    assert winners(np.array([[0.6, 0.3, 0.1], [0.9, 0.0, 0.1], [0.5, 0.4, 0.1]])).tolist() == [2, 0, 1]


def test_one_triangle_of_distances_stands_for_both_ways():
    assert round(optimize.tour(np.triu(cdist(TEN_CITIES, TEN_CITIES)), restarts=32).length, 6) == 2.690671


@pytest.mark.kernels
def test_a_polygon_finds_the_corners_of_an_l():
    corners = np.array([[0, 0], [6, 0], [6, 2], [2, 2], [2, 9], [0, 9], [0, 0]])
    sides = [np.linspace(a, b, 3 * abs(b - a).sum(), endpoint=False) for a, b in itertools.pairwise(corners)]
    found = optimize.polygon(np.concatenate(sides), 6)
    assert found.corners.tolist() == corners[:-1].tolist()
    assert found.error == pytest.approx(0, abs=1e-9)


def test_a_polygons_error_is_the_sum_of_squared_distances_from_its_sides():
    octagon = np.exp(2j * np.pi * np.arange(8) / 8)
    found = optimize.polygon(np.column_stack([octagon.real, octagon.imag]), 4)
    assert found.error == pytest.approx(4 * (1 - 0.5**0.5) ** 2)


@pytest.mark.parametrize("bits", [1, 4, 12])
def test_the_converter_gives_the_nearest_code_over_its_whole_range_and_beyond(bits):
    halves = np.arange(-4, 2 ** (bits + 1) + 4) / 2
    values = np.concatenate([halves, halves - 1e-6, np.linspace(0, 2**bits, 1001)])
    found = optimize.analog_to_digital(values, bits=bits)
    assert np.array_equal(found.code, np.clip(np.floor(values + 0.5), 0, 2**bits - 1))


def test_the_converter_takes_one_number_and_errs_without_annealing():
    assert optimize.analog_to_digital(12.7).bits.tolist() == [1, 0, 1, 1]
    assert optimize.analog_to_digital(range(16), annealed=False).code.tolist() != list(range(16))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_the_circuit_agrees_with_linprog_on_the_optimum_or_on_its_absence(seed):
    random = np.random.default_rng(seed)
    count, rows, equal = random.integers(1, 9), random.integers(1, 10), seed % 5 // 3
    units = 10 ** random.uniform(-2, 2, count) if seed % 2 else 1
    problem = {
        "c": random.normal(size=count) * units,
        "A_ub": random.normal(size=(rows, count)) * units,
        "b_ub": random.normal(size=rows) + 0.5,
        "A_eq": random.normal(size=(equal, count)) * units,
        "b_eq": random.normal(size=equal),
        "bounds": [(0, None), (None, None), (-5, 5)][seed % 3],
    }
    found, expected = optimize.linear_program(**problem), linprog(**problem, options={"presolve": False})
    assert found.status == {0: "optimal", 2: "infeasible", 3: "unbounded"}[expected.status]
    if expected.success:
        assert [found.fun, *found.x] == pytest.approx([expected.fun, *expected.x], rel=1e-6, abs=1e-5)


@pytest.mark.parametrize(
    ("problem", "status"),
    [
        ({"c": [1, 1], "A_ub": [[1, 1]], "b_ub": [-1e-5]}, "infeasible"),
        ({"c": [-1, 0], "A_ub": [[0, 1], [0, -1]], "b_ub": [1, -2]}, "infeasible"),
        ({"c": [1], "A_ub": [[0]], "b_ub": [-1]}, "infeasible"),
        ({"c": [1], "bounds": (2, 1)}, "infeasible"),
        ({"c": [1, -1e-5]}, "unbounded"),
        ({"c": [1], "bounds": (None, None)}, "unbounded"),
        ({"c": [0], "bounds": (None, None)}, "optimal"),
        ({"c": [-1, -1], "bounds": [(0, 1e-3), (0, 1e6)]}, "optimal"),
    ],
)
def test_the_circuit_reports_its_status(problem, status):
    assert optimize.linear_program(**problem).status == status


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: optimize.tour([[0, np.inf], [1, 0]]), "but distances[0, 1] is inf."),
        (lambda: optimize.tour(np.ones((5, 3))), "has shape (5, 3). For points, give coordinates=."),
        (lambda: optimize.tour(np.ones((3000, 2))), "coordinates has 3,000 cities, but the limit is 2,000."),
        (lambda: optimize.tour(TEN_CITIES, method="1986"), "method must be one of 'annealed', '1985'"),
        (lambda: optimize.polygon(TEN_CITIES, 11), "corners must be at most 10, but is 11."),
        (lambda: optimize.analog_to_digital([1, np.nan]), "but values[1] is nan."),
        (lambda: optimize.linear_program([1], A_ub=[[1]]), "A_ub and b_ub must be given together."),
        (lambda: optimize.linear_program([1], [[1, 2]], [1]), "(1, 1), but has shape (1, 2)."),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        call()
