"""Time gramsym beside its fastest peers, on one core: python tools/benchmark [GROUP ...]."""

import argparse
import json
import os
import warnings
from importlib import import_module
from pathlib import Path

GROUPS = {
    "tables": "startup",
    "first": "startup",
    "products": "lines",
    "uneven": "lines",
    "solves": "lines",
    "assembly": "lines",
    "bending": "fields",
    "smoothing": "fields",
    "networks": "networks",
    "generated": "generated",
    "wide": "wide",
    "calculus": "calculus",
    "others": "others",
}


def main() -> None:
    """Run the chosen groups and print their rows, worst first."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default all")
    parser.add_argument("--seed", type=int, default=0, help="draws the shapes and the data")
    parser.add_argument("--only", default="", help="time only rows whose name contains this")
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument("--docs", type=Path, help="also write the tables and the plot here")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")

    # Before any library starts its thread pool.
    os.environ.update(dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1"))
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore", UserWarning)
    import harness
    import numpy as np
    import report

    rows = []
    for group in options.groups or GROUPS:
        cases = getattr(import_module(GROUPS[group]), group)(np.random.default_rng(options.seed))
        rows += [harness.measure(group, case) for case in cases if options.only in case.name]
    print(report.text(rows))
    if options.json:
        options.json.write_text(json.dumps(rows, indent=1))
    if options.docs:
        report.write_docs(rows, options.docs)


main()
