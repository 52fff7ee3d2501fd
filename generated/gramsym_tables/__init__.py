"""Verified B-spline Gram tables for degrees 0 to 7, written by `gramsym generate`."""
