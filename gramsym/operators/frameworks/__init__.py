"""Bridges to PyTorch and JAX, each imported only when one of its arrays arrives.

A bridge is a module. It is a `gramsym.kernels.portable.Backend`, and it also supplies the casts and
the `lend`, `adopt`, `run` and `solve` that `gramsym.operators.products` calls.
"""
