"""Energy minimisation by Hopfield networks: Ising problems, Max-Cut, QUBO, tours and the Tank-Hopfield circuits.

>>> import hebbit
>>> hebbit.optimize.max_cut([[0, 1, 1], [1, 0, 1], [1, 1, 0]]).cut
2.0
"""

import lazy_loader

# The names are listed in __init__.pyi and load on first use, so that only the sampler needs dimod.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "HopfieldSampler"]
