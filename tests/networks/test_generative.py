import itertools

import numpy as np
import pytest
from scipy.special import expit, log_expit, logsumexp
from scipy.stats import multivariate_normal
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import scale

from hebbit.networks import HelmholtzMachine, YingYangMixture


def all_states(units):
    return np.array(list(itertools.product([0, 1], repeat=units)))


def log_chance(matrix, inputs, states):
    return log_expit((inputs @ matrix[:-1] + matrix[-1]) * (2 * states - 1)).sum(axis=-1)


def random_machine(visible, hidden, **options):
    machine = HelmholtzMachine(hidden, random_state=0, **options).partial_fit(np.ones((1, visible)))
    rng = np.random.default_rng(0)
    for matrix in machine.generative_weights_ + machine.recognition_weights_:
        matrix[:] = rng.normal(0, 1 / len(matrix) ** 0.5, matrix.shape)
    return machine


def log_joint(down, rows):
    """Rows by all hidden states, of a machine with two hidden layers."""
    lower, upper = np.hsplit(all_states(down[1].shape[1] + down[2].shape[1]), [down[1].shape[1]])
    prior = log_chance(down[2], upper[:, :0], upper) + log_chance(down[1], upper, lower)
    return prior + log_chance(down[0], lower, rows[:, None]), lower, upper


@pytest.mark.kernels
@pytest.mark.parametrize(
    ("visible", "hidden", "error"), [(37, (3, 2), 1e-4), (6, (9, 3), 0.08)], ids=["exact", "sampled"]
)
def test_the_log_likelihood_is_the_sum_over_all_hidden_states(visible, hidden, error):
    machine, rows = random_machine(visible, hidden), np.random.default_rng(0).integers(2, size=(5, visible))
    expected = logsumexp(log_joint(machine.generative_weights_, rows)[0], axis=1)
    assert machine.score_samples(rows, n_particles=100_000) == pytest.approx(expected, abs=error)


def test_dreams_come_as_often_as_the_model_says():
    machine = random_machine(3, (3, 2))
    counts = np.bincount(machine.sample(50_000) @ [4, 2, 1])
    assert counts / 50_000 == pytest.approx(np.exp(machine.score_samples(all_states(3))), abs=0.01)


@pytest.mark.kernels
@pytest.mark.parametrize("particles", [1, 200])
def test_wake_and_sleep_follow_the_numerical_gradients_of_their_objectives(particles):
    machine = random_machine(3, (2, 2), n_particles=particles, batch_size=100_000 // particles, learning_rate=1e-9)
    row, every = np.array([[1, 0, 1]]), all_states(3)
    up, down = (
        [one.astype(float) for one in net] for net in (machine.recognition_weights_, machine.generative_weights_)
    )
    joint, lower, upper = log_joint(down, every)

    def log_q(rows):
        return log_chance(up[0], rows[:, None], lower) + log_chance(up[1], lower, upper)

    # Many particles weigh the hidden states as the true posterior does; one takes them as recognition proposes.
    woken = np.exp(log_q(row) if particles == 1 else joint[5] - logsumexp(joint[5]))

    def objective():
        awake = log_joint(down, row)[0] + (particles > 1) * log_q(row)
        return np.sum(woken * awake) + np.sum(np.exp(joint) * log_q(every))

    expected = []
    for matrix in up + down:
        for place in np.ndindex(matrix.shape):
            before = objective()
            matrix[place] += 1e-6
            expected.append((objective() - before) / 1e-6)
    machine._nets._state[1:] = 0
    nets = machine.partial_fit(row.repeat(machine.batch_size, axis=0))._nets
    nets._state[0] = 10 * nets._state[1]  # Adam's running mean is now a tenth of the gradient
    assert np.concatenate(nets.up + nets.down, axis=None) == pytest.approx(
        expected, abs=0.015 if particles == 1 else 0.06
    )


def test_transform_gives_the_recognition_networks_chances():
    machine = random_machine(3, 4)
    matrix = machine.recognition_weights_[0]
    assert np.allclose(machine.transform(2 * all_states(3) - 1), expit(all_states(3) @ matrix[:-1] + matrix[-1]))


def test_a_1_8_16_machine_learns_the_bars():
    upright = all_states(4)[:, None].repeat(4, axis=1)
    pictures = np.vstack([upright, upright.swapaxes(1, 2)]).reshape(32, 16)
    machine = HelmholtzMachine((8, 1), random_state=0).fit(pictures[np.random.default_rng(0).integers(32, size=2000)])
    entropy = 28 / 32 * 5 + 4 / 32 * 4  # the empty and the full picture come twice
    assert 0 < -machine.score(pictures) / np.log(2) - entropy < 0.3


@pytest.mark.parametrize("seed", range(10))
def test_harmony_finds_four_gaussians_and_three_wines(seed):
    corners = [[2.5, 0], [0, 2.5], [-2.5, 0], [0, -2.5]]
    rows, labels = make_blobs(
        [300, 200, 150, 100], centers=corners, cluster_std=[0.7, 0.5, 0.6, 0.4], random_state=seed
    )
    mixture = YingYangMixture(8, random_state=seed).fit(rows * [1e-4, 1e4])
    assert mixture.n_components_ == 4 and adjusted_rand_score(labels, mixture.labels_) > 0.95
    assert YingYangMixture(random_state=seed).fit(PCA(3).fit_transform(scale(load_wine().data))).n_components_ == 3


@pytest.mark.parametrize("count", [1, 9, 25])
def test_the_default_start_grows_with_the_number_of_clusters(count):
    centres = list(itertools.product(range(0, 50, 10), repeat=2))[:count]
    assert (
        YingYangMixture(random_state=0).fit(make_blobs(80 * count, centers=centres, random_state=0)[0]).n_components_
        == count
    )


@pytest.mark.kernels
@pytest.mark.parametrize("sharpness", [0, 0.5, 1])
def test_the_harmony_and_the_density_are_scipys(sharpness):
    rows = make_blobs(203, centers=3 * np.eye(3), cluster_std=0.7, random_state=0)[0]
    mixture = YingYangMixture(sharpness=sharpness, tol=1e-12, random_state=0).fit(rows)
    parts = zip(mixture.weights_, mixture.means_, mixture.covariances_, strict=True)
    logs = np.transpose([np.log(weight) + multivariate_normal(*shape).logpdf(rows) for weight, *shape in parts])
    density = logsumexp(logs, axis=1, keepdims=True)
    entropy = -np.sum(np.exp(logs - density) * (logs - density), axis=1).mean()
    assert np.allclose(mixture.score_samples(rows), density[:, 0])
    assert mixture.harmony_[3] == pytest.approx(density.mean() - sharpness * entropy - 30 * np.log(203) / 2 / 203)
    drawn, labels = mixture.sample(30_000)
    assert np.allclose(np.cov(drawn[labels == 0].T), mixture.covariances_[0], atol=0.03)
