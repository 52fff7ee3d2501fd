"""Exact derivation with SymPy, its recorded steps, and the independent checks."""
