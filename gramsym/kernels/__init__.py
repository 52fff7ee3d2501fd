"""Arrays in, arrays out. This is the only package that imports Numba."""
