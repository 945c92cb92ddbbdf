import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hebbit.networks import ART1, FuzzyART


def plain_art(rows, vigilance, alpha, rate=1.0):
    """Carpenter and Grossberg's search: try the categories by falling choice value until one resonates."""
    templates, labels = [], []
    for row in rows:
        overlaps = [np.minimum(row, template).sum() for template in templates]
        ranked = sorted(range(len(templates)), key=lambda one: -overlaps[one] / (alpha + templates[one].sum()))
        label = next((one for one in ranked if overlaps[one] / row.sum() >= vigilance), len(templates))
        if label == len(templates):
            templates.append(row)
        templates[label] = rate * np.minimum(row, templates[label]) + (1 - rate) * templates[label]
        labels.append(label)
    return labels, np.array(templates)


@pytest.mark.kernels
@given(st.integers(1, 100), st.sampled_from([0, 0.3, 0.5, 0.75, 1]), st.integers(0, 99))
def test_art1_equals_the_plain_search(columns, vigilance, seed):
    rows = (np.random.default_rng(seed).random((90, columns)) < 0.5).astype(int)
    rows = rows[rows.any(axis=1)]
    labels, templates = plain_art(rows, vigilance, 1)
    for coded in rows, 2 * rows - 1, rows.astype(bool):
        ours = ART1(vigilance, binarize=None).fit(coded)
        assert ours.labels_.tolist() == labels and np.array_equal(ours.templates_, templates)


@pytest.mark.kernels
@given(st.integers(1, 12), st.floats(0, 0.95), st.sampled_from([1, 0.4]), st.integers(0, 99))
def test_fuzzy_art_equals_the_plain_search_in_one_batch_or_two(columns, vigilance, rate, seed):
    rows = np.random.default_rng(seed).random((90, columns))
    coded = np.hstack([rows, 1 - rows])
    labels, templates = plain_art(coded, vigilance, 1e-3, rate)
    ours = FuzzyART(vigilance, learning_rate=rate).fit(rows[:50]).partial_fit(rows[50:])
    assert ours.labels_.tolist() == labels[50:] and np.allclose(ours.weights_, templates)
    choices = np.minimum(coded[:, None], templates).sum(axis=2) / (1e-3 + templates.sum(axis=1))
    assert np.array_equal(ours.predict(rows), choices.argmax(axis=1))


def test_fuzzy_art_answers_for_a_row_that_matches_nothing():
    assert FuzzyART().fit([[0.2, 0.2], [0.8, 0.8]]).predict([[0.1, 0.9], [5, 5], [-5, 0]]).tolist()[1:] == [1, 0]


def test_copies_of_a_row_are_one_category_and_empty_rows_another():
    assert ART1(0.9).fit([[1, 0, 0, 0]] * 3).n_clusters_ == 1
    rows = [[1, 0], [0, 0], [1, 0], [0, 0]]
    assert ART1().fit_predict(rows).tolist() == ART1().fit(rows).predict(rows).tolist() == [0, 1, 0, 1]


def test_boxes_stay_put_when_later_rows_widen_the_range():
    art = FuzzyART(0.8).fit([[10, 100], [11, 110], [20, 300]])
    assert np.allclose(art.boxes_, [[[10, 100], [11, 110]], [[20, 300], [20, 300]]])
    before = art.boxes_
    assert art.partial_fit([[90, -900]]).labels_ == [2]
    assert np.allclose(art.boxes_[:2], before)


def test_more_rows_than_one_call_takes_lose_no_category():
    rows = np.unpackbits(np.arange(1, 5001, dtype=">u2").view(np.uint8)).reshape(-1, 16)
    assert np.array_equal(ART1(1).fit(rows).templates_, rows)


def test_without_a_threshold_art1_names_a_value_that_is_no_bit():
    with pytest.raises(ValueError, match=r"but X\[1, 0\] is 2\."):
        ART1(binarize=None).fit([[1, 0], [2, 1]])
