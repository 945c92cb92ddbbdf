"""The annealer as a dimod sampler, for Ocean programs."""

from typing import Any

import numpy as np
from scipy import sparse

from hebbit import checks
from hebbit.optimize import matrices
from hebbit.optimize.budget import Budget
from hebbit.optimize.quadratic import search

try:
    import dimod
except ImportError:
    raise ImportError('HopfieldSampler needs dimod. In a clone of hebbit, run: pip install ".[dimod]"') from None


class HopfieldSampler(dimod.Sampler):
    """Samples low states of a binary quadratic model, through `sample`, `sample_ising` or `sample_qubo`."""

    @property
    def parameters(self) -> dict[str, list]:
        return {name: [] for name in ("num_reads", "num_sweeps", "seconds", "levels", "quantizer", "seed")}

    @property
    def properties(self) -> dict[str, Any]:
        return {}

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        *,
        num_reads: int | None = None,
        num_sweeps: int | None = None,
        seconds: float | None = None,
        levels: int | None = None,
        quantizer: str | None = None,
        seed: int | None = None,
        **unknown: Any,
    ) -> dimod.SampleSet:
        """`num_reads` samples from independent replicas, the lowest first. As in Ocean, no seed means a fresh one.

        `num_sweeps` is 1,000 unless `seconds` are given. The other options are those of `ising`.
        """
        budget = Budget(seconds)
        self.remove_unknown_kwargs(**unknown)
        reads = checks.whole("num_reads", 1 if num_reads is None else num_reads, 1)
        if num_sweeps is None and seconds is None:
            num_sweeps = 1000
        labels = list(bqm.variables)
        if not labels:
            return dimod.SampleSet.from_samples_bqm((np.empty((reads, 0), np.int8), labels), bqm)
        spins = dimod.BinaryQuadraticModel(bqm, dtype=np.float64).change_vartype(dimod.SPIN)
        biases, (rows, columns, values) = spins.to_numpy_vectors(labels)[:2]
        triangle = matrices.square_matrix("bqm", sparse.coo_array((values, (rows, columns)), (len(labels),) * 2))
        found, _ = search(
            triangle + triangle.T,
            matrices.reals("The linear biases", biases),
            budget,
            levels,
            quantizer,
            sweeps=num_sweeps,
            replicas=None,
            seed=seed,
            reads=reads,
        )
        states = found.states if bqm.vartype is dimod.SPIN else (found.states + 1) // 2
        return dimod.SampleSet.from_samples_bqm((states, labels), bqm, info={"sweeps": found.sweeps})
