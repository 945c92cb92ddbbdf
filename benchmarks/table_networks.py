"""Classic networks: fitting through the estimator, on one thread."""

import contextlib
import io
import itertools
from functools import partial

import numpy as np
from sklearn import linear_model, neural_network
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import scale

from benchmarks.harness import at_least, at_most, race, skipped
from hebbit import networks

SEEDS = range(10)


def split(rows, labels, train, seed=0):
    order = np.random.default_rng(seed).permutation(len(rows))
    return (rows[order[:train]], labels[order[:train]]), (rows[order[train:]], labels[order[train:]])


def digits(seed=0):
    rows, labels = load_digits(return_X_y=True)
    return split(rows / 16, labels, 1300, seed)


def fits(job, ours, theirs, rival, goal, data, agree=lambda ours, theirs: True):
    """Two estimators on the same data. Both are left fitted."""
    return race(job, lambda: ours.fit(*data), lambda: theirs.fit(*data), rival, goal, agree)


def same_weights(ours, theirs):
    return np.allclose(ours.coef_, theirs.coef_) and np.allclose(ours.intercept_, theirs.intercept_)


def adaline():
    rng, options = np.random.default_rng(0), {"max_iter": 1, "tol": None, "shuffle": False}
    rows = rng.normal(size=(100_000, 32))
    data = rows, rows @ rng.normal(size=32) + rng.normal(0, 0.1, len(rows))
    ours = networks.Adaline(0.005, **options)
    theirs = linear_model.SGDRegressor(penalty=None, learning_rate="constant", eta0=0.005, **options)
    yield fits("Adaline, 100,000 x 32, same weights", ours, theirs, "scikit-learn", 4, data, same_weights)


def small_multilayer():
    ours = networks.MLPClassifier((32,), random_state=0)
    theirs = neural_network.MLPClassifier((32,), solver="lbfgs", random_state=0)
    yield fits("MLP (32), digits", ours, theirs, "scikit-learn's L-BFGS", 4, digits()[0])
    scores = [ours.fit(*train).score(*test) for train, test in map(digits, SEEDS)]
    yield at_least("Its accuracy, mean of 10 splits", np.mean(scores), 0.97)

    def matches_teacher(seed):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(200, 2))
        targets = np.tanh(rows @ rng.normal(size=(2, 3))) @ rng.normal(size=3)
        student = networks.MLPRegressor((3,), "tanh", solver="natural", max_iter=20, random_state=seed)
        return np.mean((student.fit(rows, targets).predict(rows) - targets) ** 2) <= 1e-5

    job = "Natural gradient, 50 random 2-3-1 teachers: MSE 1e-5 within 20 steps, best of 6 starts"
    yield at_least(job, np.mean([matches_teacher(seed) for seed in range(50)]), 0.9, ".0%")

    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    circle = 0.8 * np.column_stack([np.cos(angles), np.sin(angles)])
    ours = networks.AutoAssociator((4, 1, 4), random_state=0)
    # At its default of 200 steps, the rival's error is ten times the goal.
    options = {"activation": "tanh", "solver": "lbfgs", "max_iter": 2000, "random_state": 0}
    theirs = neural_network.MLPRegressor(hidden_layer_sizes=(4, 1, 4), **options)
    yield fits("AutoAssociator (4, 1, 4), circle", ours, theirs, "scikit-learn's L-BFGS", 2, (circle, circle))
    errors = [-ours.set_params(random_state=seed).fit(circle).score(circle) for seed in SEEDS]
    yield at_most("Its MSE, worst of 10 seeds", max(errors), 0.0025, ".4f")


def supervised_on_mnist(train, test):
    options = {"max_iter": 10, "tol": None, "shuffle": False}
    ours, theirs = networks.Perceptron(**options), linear_model.Perceptron(**options)
    yield fits("Perceptron, MNIST, same weights", ours, theirs, "scikit-learn", 4, train, same_weights)

    ours = networks.MLPClassifier((100,), random_state=0)
    theirs = neural_network.MLPClassifier((100,), max_iter=20, tol=0, random_state=0)
    yield fits("MLP (100), MNIST", ours, theirs, "scikit-learn's Adam", 1, (train[0].astype(np.float32), train[1]))
    yield at_least("Its accuracy", ours.score(*test), 0.92)

    def k_means():
        return KMeans(300, init="random", n_init=1, random_state=0).fit(train[0])

    def ridge():
        return linear_model.RidgeClassifier().fit(rbf_kernel(train[0], k_means().cluster_centers_, 0.02), train[1])

    def vote():
        return np.bincount(10 * k_means().labels_ + train[1], minlength=3000).reshape(300, 10).argmax(axis=1)

    for name, ours, theirs, goal in (
        ("RBF network", networks.RBFClassifier(300), ridge, 0.93),
        ("Full counter-propagation", networks.CounterPropagation(300), vote, 0.87),
        ("Forward counter-propagation", networks.CounterPropagation(300, variant="forward"), vote, 0.87),
    ):
        fit = partial(ours.set_params(random_state=0).fit, *train)
        yield race(f"{name}, 300 units, MNIST", fit, theirs, f"k-means and a {theirs.__name__}", 1, lambda *_: True)
        yield at_least("Its accuracy", ours.score(*test), goal)


def maps(rows):
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            from minisom import MiniSom
            from xpysom import XPySom
    except ImportError:
        yield skipped("SOM", "the bench extra")
        return
    rivals = {}

    def minisom():
        rivals["MiniSom"] = MiniSom(20, 20, 784, sigma=5, learning_rate=0.5, random_seed=0)
        rivals["MiniSom"].train(rows, len(rows))

    def xpysom():
        rivals["XPySom"] = XPySom(20, 20, 784, sigma=10, sigmaN=1, random_seed=0)
        rivals["XPySom"].train(rows, 10)

    for algorithm, epochs, theirs, rival, goal in (
        ("online", 1, minisom, "MiniSom", 10),
        ("batch", 10, xpysom, "XPySom", 2.5),
    ):
        ours = networks.SOM((20, 20), algorithm=algorithm, max_iter=epochs, random_state=0)
        yield race(f"SOM 20x20, {algorithm}, MNIST", partial(ours.fit, rows), theirs, rival, goal, lambda *_: True)
        ratio = ours.quantization_error(rows) / rivals[rival].quantization_error(rows)
        yield at_most("Its quantization error over the rival's", ratio, 1.01, ".2f")


def plain_art1(rows, vigilance):
    templates, labels, count = np.zeros_like(rows), [], 0
    for row in rows:
        overlaps = templates[:count] @ row
        choices = np.where(overlaps / row.sum() >= vigilance, overlaps / (1 + templates[:count].sum(axis=1)), -1)
        label = choices.argmax() if (choices >= 0).any() else count
        templates[label] = row if label == count else templates[label] * row
        labels.append(label)
        count = max(count, label + 1)
    return labels


def resonance():
    rows = digits()[0][0]
    bits = (rows > 0.5) * 1.0
    ours, theirs = partial(networks.ART1(0.7).fit_predict, bits), partial(plain_art1, bits, 0.7)
    yield race("ART1, binary digits, same labels", ours, theirs, "NumPy", 40, np.array_equal)
    try:
        from artlib.optimized.backends.cpp.FuzzyART import FuzzyART
    except ImportError:
        yield skipped("FuzzyART", "the bench extra")
        return
    coded, vigilance = np.hstack([rows, 1 - rows]), 0.7001  # off the data's grid, where rounding would decide
    ours = partial(networks.FuzzyART(vigilance).fit_predict, rows)
    theirs = partial(FuzzyART(vigilance, 1e-3, 1.0).fit, coded)
    yield race("FuzzyART, digits, same labels", ours, theirs, "artlib's C++", 12, lambda a, b: (a == b.labels_).all())


def bars():
    upright = np.array(list(itertools.product([0, 1], repeat=4)))[:, None].repeat(4, axis=1)
    pictures, entropy = np.vstack([upright, upright.swapaxes(1, 2)]).reshape(32, 16), 4.875
    divergences = [
        -networks.HelmholtzMachine((8, 1), random_state=seed).fit(sample).score(pictures) / np.log(2) - entropy
        for seed in SEEDS
        for sample in [np.random.default_rng(seed).choice(pictures, 2000)]
    ]
    yield at_most("Helmholtz 1-8-16, bars: bits from the truth, median of 10 seeds", np.median(divergences), 0.1, ".2f")
    yield at_most("The worst of them", max(divergences), 0.3, ".2f")


def mixtures():
    corners, wine = [[2.5, 0], [0, 2.5], [-2.5, 0], [0, -2.5]], PCA(3).fit_transform(scale(load_wine().data))
    blobs = [make_blobs(1000, centers=corners, cluster_std=0.7, random_state=seed)[0] for seed in SEEDS]

    def ours(rows, seed=0):
        return networks.YingYangMixture(8, random_state=seed).fit(rows).n_components_

    def by_bic(rows):
        return min(range(1, 9), key=lambda count: GaussianMixture(count, random_state=0).fit(rows).bic(rows))

    for name, samples, truth in ("four Gaussians", blobs, 4), ("wine's three components", [wine] * 10, 3):
        jobs = partial(ours, samples[0]), partial(by_bic, samples[0])
        yield race(f"Ying-Yang from 8, {name}", *jobs, "GaussianMixture by BIC", 2, np.equal)
        yield at_least("Seeds of 10 with the true number", sum(ours(samples[s], s) == truth for s in SEEDS), 10, "d")


def rows(data):
    yield from itertools.chain(adaline(), small_multilayer(), resonance(), bars(), mixtures())
    if data is None:
        yield skipped("MNIST", "--data")
        return
    with np.load(data / "mnist_5k.npz") as mnist:
        train, test = split(mnist["images"].reshape(-1, 784) / 255, mnist["labels"].astype(int), 4000)
    yield from itertools.chain(supervised_on_mnist(train, test), maps(train[0]))
    machine = networks.HelmholtzMachine((200,), random_state=0).fit(train[0])
    yield at_most("Helmholtz, 200 hidden units, MNIST: nats a test digit", -machine.score(test[0]), 108, ".1f")
