"""Compiled loops and the thread pool. Importing any module here but `threads` loads Numba."""
