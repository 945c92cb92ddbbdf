"""Competition: which unit is nearest to a row, and where k-means puts the units."""

import warnings

import numpy as np
from scipy.sparse import csc_array
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import row_norms

from hebbit.kernels.threads import spread
from hebbit.networks.base import one_thread
from hebbit.networks.scaling import Scaling

_CELLS = 1 << 18  # of the table of rows by units that one block holds


def single_precision(rows: np.ndarray) -> tuple[np.ndarray, Scaling]:
    """The rows as float32, centred and shrunk alike so that their distances lose nothing that matters."""
    centre, result = rows.mean(axis=0), np.empty(rows.shape, np.float32)
    size = max(rows.max(), -rows.min())
    if 1e-6 < size < 1e6:
        return np.subtract(rows, centre, out=result), Scaling(centre, np.ones_like(centre))
    scaling = Scaling(centre, np.full_like(centre, size or 1))
    return scaling.standard(rows, out=result), scaling


def squared_distances(rows: np.ndarray, units: np.ndarray) -> np.ndarray:
    centre = units.mean(axis=0)  # far from the origin, |x|² - 2 x·w + |w|² would cancel
    rows, units = rows - centre, units - centre
    result = rows @ (-2 * units).T
    result += row_norms(units, squared=True)
    result += row_norms(rows, squared=True)[:, None]
    return np.maximum(result, 0, out=result)


def winners(rows: np.ndarray, units: np.ndarray, ranks: int = 1, centred: bool = False) -> np.ndarray:
    """The nearest unit to each row, the next nearest and so on, as ranks by rows. A tie goes to the first."""
    centre = 0 if centred else units.mean(axis=0)
    units = units - centre
    halves, size = row_norms(units, squared=True) / 2, max(256, _CELLS // len(units))
    result = np.empty((ranks, len(rows)), np.intp)

    def search(start: int, stop: int) -> None:
        for block in range(start, stop):
            part = slice(block * size, (block + 1) * size)
            scores = (rows[part] if centred else rows[part] - centre) @ units.T
            scores -= halves
            for rank in result:
                rank[part] = scores.argmax(axis=1)
                scores[np.arange(len(scores)), rank[part]] = -np.inf

    with one_thread():
        spread(search, -(-len(rows) // size), size * (units.size + 30 * len(units)) * 2e-11)
    return result


def sums_by_winner(rows: np.ndarray, won: np.ndarray, units: int) -> tuple[np.ndarray, np.ndarray]:
    """For each unit, the sum of the rows that it won, and their number."""
    members = csc_array((np.ones(len(won), rows.dtype), won, np.arange(len(won) + 1)), shape=(units, len(won)))
    return members @ rows, np.bincount(won, minlength=units)


def k_means(
    rows: np.ndarray, count: int, steps: int, rng: np.random.Generator, groups: np.ndarray | None = None
) -> np.ndarray:
    """At most `count` distinct centres. With `groups`, each group of rows gets its share, and one at least."""
    if groups is not None:
        sizes = np.bincount(groups)
        present = np.flatnonzero(sizes)
        spare = np.round(np.cumsum(sizes[present]) / len(rows) * max(0, count - len(present))).astype(int)
        shares = 1 + np.diff(spare, prepend=0)
        return np.vstack(
            [k_means(rows[groups == one], share, steps, rng) for one, share in zip(present, shares, strict=True)]
        )
    if count < len(rows):
        # k-means++ finds small, remote clusters, but with many columns it costs more than all the steps.
        start = "k-means++" if rows.shape[1] <= 32 else "random"
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # of repeated rows
            search = KMeans(count, init=start, n_init=1, max_iter=steps, tol=0, random_state=rng.integers(2**31))
            rows = search.fit(rows).cluster_centers_
    return np.array(list({row.tobytes(): row for row in rows + 0.0}.values()))
