"""Expected values are from Max, IRE Transactions on Information Theory 6 (1960), or worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hebbit import Quantizer

NAMES = ["clipped", "equal-area", "linear", "lloyd-max"]


@pytest.mark.parametrize(("levels", "step"), [(3, 1.224), (4, 0.9957), (5, 0.843), (8, 0.586), (16, 0.3352)])
def test_clipped_takes_max_s_best_uniform_step(levels, step):
    first = Quantizer.named("clipped", levels).thresholds[0]
    assert first * (2 if levels % 2 else 1) == pytest.approx(step, abs=1e-4)


@pytest.mark.parametrize(
    ("levels", "thresholds", "outputs", "error"),
    [(4, [0.9816], (9, 31), 0.1175), (8, [0.5006, 1.050, 1.748], (4, 11, 19, 31), 0.03454)],
)
def test_lloyd_max_equals_max_s_table(levels, thresholds, outputs, error):
    table = Quantizer.named("lloyd-max", levels)
    assert table.thresholds == pytest.approx(thresholds, abs=2e-4)
    assert table.outputs == outputs
    assert 1 - table.efficiency == pytest.approx(error, abs=6e-4)


@pytest.mark.parametrize("levels", [3, 7, 64, 257])
def test_lloyd_max_thresholds_lie_midway_between_centroids(levels):
    upper = np.array(Quantizer.named("lloyd-max", levels).thresholds)
    edges = np.concatenate([[-upper[0] if levels % 2 else 0], upper, [np.inf]])
    centroids = stats.truncnorm.mean(edges[:-1], edges[1:])
    assert np.allclose(upper, (centroids[:-1] + centroids[1:]) / 2)


def test_equal_area_cells_are_equally_likely():
    values = Quantizer.named("equal-area", 5).apply(stats.norm.ppf((np.arange(1000) + 0.5) / 1000), 1)
    assert np.unique(values, return_counts=True)[1].tolist() == [200] * 5


def test_linear_is_lossless_with_a_level_for_each_sum():
    assert Quantizer.named("linear", 10, span=3).apply(np.arange(-9, 10, 2), 3).tolist() == list(range(-9, 10, 2))


def test_a_weight_on_a_threshold_takes_the_inner_cell():
    assert Quantizer.named("linear", 4, span=2).apply([-3, -2, 2, 3], 2).tolist() == [-3, -1, 1, 3]


@given(st.sampled_from(NAMES), st.one_of(st.integers(2, 40), st.sampled_from([255, 256, 4096])))
def test_every_table_rises_and_has_its_levels(name, levels):
    table = Quantizer.named(name, levels, span=4)
    assert len(table.values) == levels
    assert (np.diff([0, *table.thresholds]) > 0).all()
    weights = np.linspace(-7, 7, 100)
    assert np.array_equal(table.apply(-weights, 1), -table.apply(weights, 1))


@pytest.mark.parametrize("name", NAMES)
def test_two_levels_keep_two_over_pi(name):
    assert Quantizer.named(name, 2).efficiency == pytest.approx(2 / np.pi)
