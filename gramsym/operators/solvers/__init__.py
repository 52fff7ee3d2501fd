"""One solver a file. Each takes right-hand sides with axes (outer, row, lane), in float64."""
