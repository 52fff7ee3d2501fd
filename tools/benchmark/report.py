"""Benchmark rows as text, as Markdown tables and as a plot."""

from pathlib import Path
from typing import Any

Row = dict[str, Any]
HEADINGS = [
    "Ratio",
    "Target",
    "Case",
    "Time",
    "First",
    "Best peer",
    "× copy",
    "Peak",
    "Error",
    "Also",
]


def _time(seconds: float) -> str:
    unit, scale = next(
        (u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)) if seconds >= s
    )
    return f"{seconds / scale:.3g} {unit}"


def _ratio(ratio: float) -> str:
    return f"{ratio:.0f}×" if ratio >= 100 else f"{ratio:.3g}×"


def _cells(row: Row) -> list[str]:
    error = "" if row["error"] is None else f"{row['error']:.0e}"
    error += "" if row["peer_error"] is None else f" (peer {row['peer_error']:.0e})"
    target = "" if row["target"] is None else _ratio(row["target"]) + " missed" * (not row["met"])
    return [
        _ratio(row["ratio"]),
        target,
        row["case"],
        _time(row["seconds"]),
        "" if row["first_seconds"] is None else _time(row["first_seconds"]),
        f"{row['peer']}, {_time(row['peer_seconds'])}",
        "" if row["copies"] is None else f"{row['copies']:.1f}",
        f"{row['peak_bytes'] / 1e6:.1f} MB",
        error,
        ", ".join(f"{name} {_ratio(other['ratio'])}" for name, other in row["others"].items()),
    ]


def _worst_first(rows: list[Row]) -> list[Row]:
    return sorted(rows, key=lambda r: (r["met"], not r["target"], r["ratio"] / (r["target"] or 1)))


def _columns(rows: list[Row]) -> list[list[str]]:
    """Headings and cells, less the columns that are empty."""
    table = zip(HEADINGS, *map(_cells, _worst_first(rows)), strict=True)
    return [list(column) for column in table if any(column[1:])]


def text(rows: list[Row]) -> str:
    """An aligned table."""
    columns = [[cell.ljust(max(map(len, column))) for cell in column] for column in _columns(rows)]
    lines = ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
    return "\n".join(
        [*lines, f"{sum(row['met'] for row in rows)} of {len(rows)} rows meet their target"]
    )


def write_docs(rows: list[Row], folder: Path) -> None:
    """One Markdown table for each group, and a plot of them all."""
    from matplotlib.figure import Figure

    folder.mkdir(exist_ok=True)
    groups = {row["group"]: [r for r in rows if r["group"] == row["group"]] for row in rows}
    for group, members in groups.items():
        head, *lines = (f"| {' | '.join(line)} |" for line in zip(*_columns(members), strict=True))
        rule = "|" + "---|" * (head.count("|") - 1)
        (folder / f"{group}.md").write_text("\n".join([head, rule, *lines, ""]), encoding="utf-8")
    figure = Figure(figsize=(7.5, 4.6), layout="constrained")
    axes = figure.subplots()
    for met, label, colour, marker in (
        (True, "target met", "#1f77b4", "o"),
        (False, "target missed", "#d1495b", "x"),
    ):
        chosen = [row for row in rows if row["target"] and row["met"] == met]
        heights = [
            list(groups).index(row["group"]) + (k % 5 - 2) / 12 for k, row in enumerate(chosen)
        ]
        axes.scatter([row["ratio"] for row in chosen], heights, 16, colour, marker, label=label)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlabel="best peer's time ÷ gramsym's time")
    axes.set_yticks(range(len(groups)), list(groups))
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    axes.legend(loc="center right")
    figure.savefig(folder / "ratios.png", dpi=130)
