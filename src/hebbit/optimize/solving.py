"""`read` and `solve`: from a file to its answer, whatever the kind of problem."""

import inspect
import os
from typing import Any

from hebbit.formats.problem import Problem
from hebbit.formats.problem_files import read_problem as read
from hebbit.optimize.quadratic import Solution, max_cut, qubo
from hebbit.optimize.tours import Tour, tour

_SOLVERS: dict[str, Any] = {"max-cut": max_cut, "qubo": qubo, "tour": tour}


def solve(problem: Problem | str | os.PathLike, **options: Any) -> Solution | Tour:
    """Pass a problem, or the one in a file, to `max_cut`, `qubo` or `tour`."""
    problem = problem if isinstance(problem, Problem) else read(problem)
    if problem.kind is None:
        raise ValueError(
            f"{problem.name} is a matrix with a zero diagonal and nothing negative. Read it with kind='tour' if it "
            "holds distances, kind='max-cut' if it is a graph, or kind='qubo'."
        )
    solver = _SOLVERS[problem.kind]
    for name, value in options.items():
        if name not in inspect.signature(solver).parameters:
            raise ValueError(f"{name}={value!r} does not apply to {problem.describe()}.")
    return solver(problem, **options)
