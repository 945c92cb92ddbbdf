import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn import linear_model
from sklearn.decomposition import PCA

from hebbit.networks import Adaline, HebbianLayer, McCullochPitts, Perceptron, activations

CORNERS = np.array(list(itertools.product([0, 1], repeat=2)))
shapes = given(st.integers(5, 40), st.integers(1, 40), st.integers(0, 99))


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "step": [0, 1, 1, 1],
        "sign": [-1, 1, 1, 1],
        "linear": [-1, 0, 0.5, 2],
        "ramp": [0, 0, 0.5, 1],
        "relu": [0, 0, 0.5, 2],
        "logistic": [0.268941, 0.5, 0.622459, 0.880797],
        "tanh": [-0.761594, 0, 0.462117, 0.964028],
        "gaussian": [0.367879, 1, 0.778801, 0.018316],
    }.items(),
)
def test_activations_have_their_textbook_values_and_slopes(name, expected):
    function, x = getattr(activations, name), np.linspace(-3, 3, 42)
    assert function([-1, 0, 0.5, 2]) == pytest.approx(expected, abs=1e-6)
    assert function.derivative(x) == pytest.approx((function(x + 1e-6) - function(x - 1e-6)) / 2e-6, abs=1e-8)
    assert np.isfinite([function(-1e4), function.derivative(1e4)]).all()
    assert np.isnan(function(np.nan))


def test_mcculloch_pitts_neurons_are_logic_gates():
    assert McCullochPitts(2).predict(CORNERS).tolist() == [0, 0, 0, 1]
    assert McCullochPitts(1).predict(CORNERS).tolist() == [0, 1, 1, 1]
    assert McCullochPitts(0, inhibitory=[0, 1]).predict(CORNERS).tolist() == [1, 0, 0, 0]
    halves = np.column_stack([McCullochPitts(1, [veto]).predict(CORNERS) for veto in (0, 1)])
    assert McCullochPitts(1).predict(halves).tolist() == [0, 1, 1, 0]
    assert [McCullochPitts(1, [2], absolute=veto).predict([[1, 1, 1]])[0] for veto in (True, False)] == [0, 1]


def test_the_worked_perceptron_sums_to_three_tenths_and_fires():
    unit = Perceptron().fit([[2, 1], [0, 0]], [1, 0], coef_init=[0.5, 0.3], intercept_init=-1)
    assert unit.decision_function([[2, 1]]) == pytest.approx([0.3])
    assert unit.predict([[2, 1]]) == [1]


def test_a_perceptron_learns_and_but_not_xor():
    gate = Perceptron(random_state=0).fit(CORNERS, [0, 0, 0, 1])
    assert gate.converged_ and gate.predict(CORNERS).tolist() == [0, 0, 0, 1]
    assert not Perceptron(random_state=0).fit(CORNERS, [0, 1, 1, 0]).converged_


@pytest.mark.kernels
@shapes
def test_a_perceptron_has_scikit_learns_weights(count, columns, seed):
    rows, labels = np.random.default_rng(seed).normal(size=(count, columns)), np.arange(count) % (2 + seed % 3)
    options = {"max_iter": 4, "tol": None, "shuffle": False, "eta0": 0.3, "fit_intercept": bool(seed % 2)}
    ours, theirs = (kind(**options).fit(rows, labels) for kind in (Perceptron, linear_model.Perceptron))
    assert np.allclose(ours.coef_, theirs.coef_) and np.allclose(ours.intercept_, theirs.intercept_)


def test_the_worked_lms_error_is_0_145():
    element = Adaline().fit([[1], [0]], [0.8, 0.5])
    assert element.error([[1], [0]], [1, 0]) == pytest.approx(0.145)


@pytest.mark.kernels
@pytest.mark.parametrize(("rule", "activation"), [("lms", "linear"), ("nlms", "linear"), ("lms", "logistic")])
@shapes
def test_adaline_descends_each_rows_numerical_gradient(rule, activation, count, columns, seed):
    rng = np.random.default_rng(seed)
    rows, targets, weights = rng.normal(size=(count, columns)), rng.random(count), np.zeros(columns + 1)
    function, nudges = expit if activation == "logistic" else np.positive, 1e-6 * np.eye(columns + 1)
    for row, target in zip(np.column_stack([rows, np.ones(count)]), targets, strict=True):
        above, below = ((target - function((weights + side * nudges) @ row)) ** 2 / 2 for side in (1, -1))
        weights -= 0.02 / (row @ row if rule == "nlms" else 1) * (above - below) / 2e-6
    ours = Adaline(0.02, rule=rule, activation=activation, shuffle=False)
    ours.partial_fit(rows[:3], targets[:3]).partial_fit(rows[3:], targets[3:])
    assert np.allclose([*ours.coef_, *ours.intercept_], weights)


@pytest.mark.parametrize("count", [5, 50, 5000])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_lms_at_rate_5_names_a_rate_that_is_stable(method, count):
    rows = np.random.default_rng(0).normal(size=(count, 4))
    with pytest.raises(ValueError, match="diverges at learning_rate=5") as error:
        getattr(Adaline(5), method)(rows, rows.sum(axis=1))
    stable = float(re.search(r"learning_rate=(\S+) is stable", str(error.value))[1])
    assert Adaline(stable, random_state=0).fit(rows, rows.sum(axis=1)).score(rows, rows.sum(axis=1)) > 0.99


@pytest.mark.parametrize("activation", ["linear", "tanh", "logistic", "relu", "ramp", "gaussian"])
def test_the_default_rate_suits_columns_of_any_scale(activation):
    plain = np.random.default_rng(0).normal(size=(300, 3))
    rows, targets = (plain + 50) * [1e-6, 1, 1e6], getattr(activations, activation)(plain @ [0.2, -0.3, 0.1] + 0.7)
    assert Adaline(activation=activation, random_state=0).fit(rows, targets).score(rows, targets) > 0.999


def test_adaline_learns_a_stream_one_row_at_a_time():
    rows, element = np.random.default_rng(0).normal(100, 0.01, (200, 2)), Adaline()
    for row in rows:
        element.partial_fit([row], [row @ [3, -2]])
    assert element.coef_ == pytest.approx([3, -2], abs=0.05)


@pytest.mark.kernels
@pytest.mark.parametrize("rule", ["hebb", "oja"])
def test_a_hebbian_step_is_the_textbook_one(rule):
    rows = np.random.default_rng(0).normal(size=(2, 19))
    layer = HebbianLayer(3, rule=rule, learning_rate=0.01, center=False, random_state=0).partial_fit(rows[:1])
    before = layer.components_
    outputs = before @ rows[1]
    change = np.outer(outputs, rows[1]) - (rule == "oja") * np.tril(np.outer(outputs, outputs)) @ before
    assert np.allclose(layer.partial_fit(rows[1:]).components_, before + 0.01 * change)


def test_hebbs_weights_grow_where_ojas_settle_on_the_principal_components():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(500, 4)) * [5, 3, 1, 0.5] @ np.linalg.qr(rng.normal(size=(4, 4)))[0] + 10) * 1000
    axes = PCA(2).fit(rows).components_
    assert abs(HebbianLayer(2, random_state=0).fit(rows).components_ @ axes.T) == pytest.approx(np.eye(2), abs=0.02)
    grown = HebbianLayer(rule="hebb", random_state=0).fit(rows).components_[0]
    assert abs(grown @ axes[0]) > 0.99 * np.linalg.norm(grown) > 10
