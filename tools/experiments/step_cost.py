"""What a penalty adds to a training step: python tools/experiments/step_cost.py docs/results."""

import sys
from collections import defaultdict
from pathlib import Path
from time import perf_counter

import network
import numpy as np
import torch
from matplotlib.figure import Figure

from gramsym import kan

WIDTHS, BATCH, STEPS, MOVE_EVERY, REPEATS = [64, 64, 64, 1], 256, 100, 25, 3
SAMPLES = {"32 samples": 32, "256 samples": 256}


def move_grids(model: torch.nn.Sequential) -> None:
    """Give every input new, uneven knots on the same span, as a grid update from data does."""
    for layer in model:
        old = layer.knots
        steps = (0.2 + torch.rand_like(old)).cumsum(1)
        new = old[:, :1] + (old[:, -1:] - old[:, :1]) * (steps - steps[:, :1]) / (
            steps[:, -1:] - steps[:, :1]
        )
        layer.knots = new


def train(method: str, cells: int, seed: int) -> tuple[float, float, float]:
    """Mean seconds in the penalty's branch and in the whole step, and the mean relative error."""
    torch.manual_seed(seed)
    model = network.network(WIDTHS, cells)
    optimizer = torch.optim.Adam(model.parameters(), 1e-3)
    branch, whole, errors = 0.0, 0.0, [0.0]
    for step in range(STEPS):
        moved = step % MOVE_EVERY == 0
        if moved:
            move_grids(model)
        x = 2 * torch.rand(BATCH, WIDTHS[0]) - 1
        start = perf_counter()
        optimizer.zero_grad()
        (model(x)[:, 0] - x.sin().mean(1)).square().mean().backward()
        middle = perf_counter()
        if method in SAMPLES and moved:
            bases = network.midpoint_bases(model, SAMPLES[method])
        if method != "none":
            penalty = kan.penalty(model) if method == "exact" else network.sampled(model, bases)
            (1e-9 * penalty).backward()
        branch += perf_counter() - middle
        optimizer.step()
        whole += perf_counter() - start
        if method in SAMPLES and moved:
            with torch.no_grad():
                pairs = (
                    network.sampled(model[k : k + 1], bases[k : k + 1]) / kan.penalty(model[k])
                    for k in range(3)
                )
                errors.append(max(abs(ratio.item() - 1) for ratio in pairs))
    return branch / STEPS, whole / STEPS, float(np.mean(errors[1:] or errors))


def main(folder: Path) -> None:
    """Write the table and the plot."""
    torch.set_num_threads(1)
    lines = [
        "| Cells | Penalty | Its branch | Whole step | Error of the worst layer |",
        "|---|---|---|---|---|",
    ]
    figure = Figure(figsize=(7.5, 2.6), layout="constrained")
    for axes, cells in zip(figure.subplots(1, 2, sharey=True), (5, 20), strict=True):
        runs = defaultdict(list)
        for seed in range(REPEATS):
            for method in "none", "exact", *SAMPLES:
                runs[method].append(train(method, cells, seed))
        results = {method: np.median(values, axis=0) for method, values in runs.items()}
        for method, (branch, whole, error) in results.items():
            shown = f"{error:.2%}" if method in SAMPLES else ""
            lines.append(
                f"| {cells} | {method} | {branch * 1e3:.2f} ms | {whole * 1e3:.1f} ms | {shown} |"
            )
        branch, whole, _ = 1e3 * np.array(list(results.values())).T
        axes.barh(list(results), whole - branch, color="#c9ced6", label="rest of the step")
        axes.barh(list(results), branch, left=whole - branch, color="#1f77b4", label="penalty")
        axes.set(title=f"{cells} cells", xlabel="ms a step")
    axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
    figure.savefig(folder / "step_cost.png", dpi=130)
    (folder / "step_cost.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
