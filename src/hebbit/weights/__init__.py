"""Integer weights, packed for the kernels, and the network that runs them."""
