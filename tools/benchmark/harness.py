"""Time gramsym and its peers in turn, and check that they compute the same thing."""

import statistics
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

Work = Callable[[], Any]
ROUNDS, SLICE, BUDGET = 9, 0.004, 1.5


@dataclass(frozen=True)
class Elapsed:
    """The result of work that times itself, because it runs in another process."""

    seconds: float
    value: Any = None


@dataclass
class Case:
    """One row. `target` is the least ratio wanted of the best peer's time to ours."""

    name: str
    ours: Work
    peers: dict[str, Work]
    target: float | None
    # Reported beside the peers, but no peer: a copy of the data, or an inexact method.
    copy: Work | None = None
    others: dict[str, Work] = field(default_factory=dict)
    # The true result, where one is known; else errors are the gap between us and the best peer.
    truth: Any = None
    # Whether being within 1.5 times a copy also meets the target.
    copy_suffices: bool = False


def _once(work: Work, count: int) -> tuple[float, Any]:
    start = time.perf_counter()
    for _ in range(count):
        value = None  # Free the last result first, as a caller's loop would.
        value = work()
        if isinstance(value, Elapsed):
            return value.seconds, value.value
    return (time.perf_counter() - start) / count, value


def _gap(value: Any, reference: Any) -> float | None:
    if value is None or reference is None:
        return None
    if isinstance(value, tuple):
        return max(_gap(*pair) or 0.0 for pair in zip(value, reference, strict=True))
    got, expected = np.asarray(value, np.float64), np.asarray(reference, np.float64)
    return float(np.abs(got - expected).max() / np.abs(expected).max())


def measure(group: str, case: Case) -> dict[str, Any]:
    """Median times over interleaved rounds, after a call that fills every cache."""
    works = {"gramsym": case.ours, **case.peers, **case.others}
    works |= {"copy": case.copy} if case.copy else {}
    values, firsts, counts, times = {}, {}, {}, {name: [] for name in works}
    for name, work in works.items():
        first, values[name] = _once(work, 1)
        firsts[name] = first
        seconds = first if first > BUDGET and name != "gramsym" else _once(work, 1)[0]
        counts[name] = max(1, int(SLICE / seconds))
        times[name] += [seconds] if seconds > BUDGET / 3 else []
    for _ in range(ROUNDS):
        for name, work in works.items():
            if sum(times[name]) < BUDGET:
                times[name].append(_once(work, counts[name])[0])
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    tracemalloc.start()
    case.ours()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    ours, best = medians["gramsym"], min(case.peers, key=medians.__getitem__)
    ratio, copies = medians[best] / ours, ours / medians["copy"] if case.copy else None
    near_copy = case.copy_suffices and copies is not None and copies <= 1.5
    reference = values[best] if case.truth is None else case.truth
    return {
        "group": group,
        "case": case.name,
        "seconds": ours,
        "first_seconds": firsts["gramsym"] if case.copy_suffices else None,
        "peer": best,
        "peer_seconds": medians[best],
        "ratio": ratio,
        "target": case.target,
        "met": case.target is None or ratio >= case.target or near_copy,
        "copies": copies,
        "peak_bytes": peak,
        "error": _gap(values["gramsym"], reference),
        "peer_error": None if case.truth is None else _gap(values[best], reference),
        "others": {
            name: {"ratio": medians[name] / ours, "error": _gap(values[name], values["gramsym"])}
            for name in case.others
        },
    }
