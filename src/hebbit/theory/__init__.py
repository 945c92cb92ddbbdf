"""The equations of direct convergence, for Hebb's rule on random patterns. Nothing here loads Numba."""
