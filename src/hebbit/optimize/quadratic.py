"""`ising`, `max_cut` and `qubo`: three forms of one quadratic problem.

All take the same options. The budget is `seconds` of wall time, or `sweeps` for a run that the same `seed`
repeats on any number of threads; with neither, a number of sweeps that takes under a second on a small problem.
`replicas` is how many networks search, rounded up to groups of 32: by default 64, or 32 a thread with `seconds`.
`levels` and `quantizer` round the couplings that the networks see; the answer is scored on the true problem.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from hebbit.drawing import Drawable
from hebbit.formats.problem import Problem
from hebbit.optimize import matrices
from hebbit.optimize.annealing import Course, Search, anneal
from hebbit.optimize.budget import Budget
from hebbit.quantizers import Quantizer


@dataclass(frozen=True, eq=False)
class Solution(Drawable):
    """The best state found, and the true problem's energy there."""

    state: np.ndarray  # -1 and +1, or 0 and 1 for a QUBO
    energy: float
    cut: float | None  # for Max-Cut
    sweeps: int
    seconds: float
    history: Course = field(repr=False)  # with `levels`, in the energies of the rounded problem
    couplings: sparse.csr_array | None = field(repr=False)  # with `levels`, the integers that the networks saw

    drawn_by = "optimisation.search_figure"


def ising(
    h: Any = None,
    J: Any = None,
    *,
    seconds: float | None = None,
    sweeps: int | None = None,
    levels: int | None = None,
    quantizer: str | None = None,
    replicas: int | None = None,
    seed: int | None = 0,
) -> Solution:
    """Minimise h·s + Σ J[i, j] s[i] s[j] over i < j, for s of -1 and +1.

    `J` is symmetric or triangular, and its diagonal is ignored. `ising(J)` and `ising(J, h)` work too.
    """
    budget = Budget(seconds)
    if _is_matrix(h) and not _is_matrix(J):
        h, J = J, h
    if isinstance(h, Mapping):
        given = {matrices.variable_number("h", key): value for key, value in h.items()}
        J = matrices.square_matrix("J", {} if J is None else J, max(given, default=-1) + 1)
        h = [given.get(index, 0) for index in range(max(J.shape[0], max(given, default=-1) + 1))]
    biases = matrices.reals("h", 0 if h is None else h, 1, 0)
    matrix = matrices.square_matrix("J", {} if J is None else J, biases.size * biases.ndim)
    if biases.ndim and len(biases) != matrix.shape[0]:
        raise ValueError(f"h has {len(biases):,} values, but J has {matrix.shape[0]:,} rows.")
    couplings, biases = matrices.each_pair_once("J", matrix), np.broadcast_to(biases, matrix.shape[:1])
    return _solve(couplings, biases, budget, levels, quantizer, sweeps=sweeps, replicas=replicas, seed=seed)


def max_cut(
    graph: Any,
    *,
    seconds: float | None = None,
    sweeps: int | None = None,
    levels: int | None = None,
    quantizer: str | None = None,
    replicas: int | None = None,
    seed: int | None = 0,
) -> Solution:
    """Split a graph's nodes into -1 and +1, so that the edges between the two sides weigh the most.

    `graph` is a sparse or dense matrix, symmetric or triangular; each edge counts once.
    """
    budget = Budget(seconds)
    couplings = matrices.each_pair_once("graph", matrices.square_matrix("graph", graph))
    biases = np.zeros(couplings.shape[0])
    found = _solve(couplings, biases, budget, levels, quantizer, sweeps=sweeps, replicas=replicas, seed=seed)
    return replace(found, cut=float((found.state < 0) @ (couplings @ (found.state > 0))), seconds=budget.used())


def qubo(
    Q: Any,
    *,
    seconds: float | None = None,
    sweeps: int | None = None,
    levels: int | None = None,
    quantizer: str | None = None,
    replicas: int | None = None,
    seed: int | None = 0,
) -> Solution:
    """Minimise x·Q·x for x of 0 and 1. Every entry of `Q` counts; `levels` rounds the couplings of its ±1 form."""
    budget = Budget(seconds)
    matrix = matrices.square_matrix("Q", Q)
    quarter = (matrix + matrix.T) / 4
    couplings, biases = matrices.off_diagonal(quarter), quarter.sum(axis=1)
    # Where a row cancels, its rounding error must not pass for a tiny coefficient.
    biases[np.abs(biases) < 1e-15 * abs(quarter).sum(axis=1)] = 0
    found = _solve(couplings, biases, budget, levels, quantizer, sweeps=sweeps, replicas=replicas, seed=seed)
    state, offset = (found.state + 1) // 2, (matrix.sum() + matrix.trace()) / 4
    history = found.history._replace(mean=found.history.mean + offset, best=found.history.best + offset)
    return replace(found, state=state, energy=float(state @ (matrix @ state)), history=history, seconds=budget.used())


def _is_matrix(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(isinstance(key, tuple) for key in value)
    if isinstance(value, Problem) or sparse.issparse(value):
        return True
    return value is not None and matrices.as_floats("h and J", value).ndim == 2


def _solve(
    couplings: sparse.csr_array,
    biases: np.ndarray,
    budget: Budget,
    levels: int | None,
    quantizer: str | None,
    **options: Any,
) -> Solution:
    found, integers = search(couplings, biases, budget, levels, quantizer, **options)
    state = found.states[0].astype(np.int64)  # in int8, the user's own state @ J @ state could wrap
    if not biases.any():
        state *= state[0]
    energy = float(state @ (biases + couplings @ state / 2))
    return Solution(state, energy, None, found.sweeps, budget.used(), found.course, integers)


def search(
    couplings: sparse.csr_array,
    biases: np.ndarray,
    budget: Budget,
    levels: int | None,
    quantizer: str | None,
    **options: Any,
) -> tuple[Search, sparse.csr_array | None]:
    """Anneal, on rounded couplings if there are `levels`; those come back too. Biases keep their precision."""
    if levels is None:
        if quantizer is not None:
            raise ValueError(f"quantizer={quantizer!r} needs a number of levels, such as levels=4.")
        return anneal(couplings, biases, budget, **options), None
    largest = np.abs(couplings.data).max(initial=0.0)
    scaled = couplings.data / largest
    sigma = float(np.sqrt(np.mean(scaled**2))) if largest else 1.0
    outputs = Quantizer.named(quantizer, levels, 1 / sigma).apply(scaled, sigma).astype(np.int64)
    integers = sparse.csr_array((outputs, couplings.indices, couplings.indptr), couplings.shape, copy=True)
    integers.eliminate_zeros()
    step = couplings.data @ outputs / (np.square(outputs, dtype=float).sum() or 1.0)  # by least squares
    return anneal(integers * step, biases, budget, **options), integers
