"""Does a penalty help a growing grid? python tools/experiments/grid_growth.py docs/results."""

import sys
from pathlib import Path

import network
import numpy as np
import torch
from matplotlib.figure import Figure
from scipy import stats
from torch import Tensor

from gramsym import kan

SEEDS, POINTS, NOISE, STAGES, STEPS = 20, 200, 0.3, 4, 120
METHODS = {
    "none": (lambda model: 0, [0.0]),
    "coefficient differences": (network.differences, [0.01, 0.03, 0.1, 0.3, 1, 3]),
    "exact curvature": (kan.penalty, [1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3]),
}


def target(x: Tensor) -> Tensor:
    """Four and three cycles across the square."""
    return torch.sin(4 * torch.pi * x[:, 0]) + 0.5 * torch.cos(3 * torch.pi * x[:, 1])


def errors(method: str, weight: float, seed: int) -> tuple[float, float]:
    """Validation RMSE on noisy data, and test RMSE on the true function.

    The seed fixes the data and the initial network, so methods are compared in pairs.
    """
    torch.manual_seed(seed)
    x, held, test = (2 * torch.rand(count, 2) - 1 for count in (POINTS, POINTS, 4000))
    y, held_y = (target(z) + NOISE * torch.randn(POINTS) for z in (x, held))
    model = network.network([2, 3, 1], cells=5)
    for stage in range(STAGES):
        if stage:
            kan.refine(model, 2)
        optimizer = torch.optim.Adam(model.parameters(), 0.03 / (1 + stage), fused=True)
        for _ in range(STEPS):
            optimizer.zero_grad()
            ((model(x)[:, 0] - y).square().mean() + weight * METHODS[method][0](model)).backward()
            optimizer.step()
    with torch.no_grad():
        gaps = model(held)[:, 0] - held_y, model(test)[:, 0] - target(test)
    return gaps[0].square().mean().sqrt().item(), gaps[1].square().mean().sqrt().item()


def interval(values: np.ndarray) -> str:
    """The mean with its 95% Student interval."""
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    return f"{values.mean():.3f} ({low:.3f} to {high:.3f})"


def main(folder: Path) -> None:
    """Write the table and the plot."""
    torch.set_num_threads(1)
    tests, chosen = {}, {}
    for method, (_, weights) in METHODS.items():
        runs = np.array(
            [[errors(method, weight, seed) for weight in weights] for seed in range(SEEDS)]
        )
        best = runs[..., 0].argmin(axis=1)
        tests[method], chosen[method] = runs[range(SEEDS), best, 1], np.array(weights)[best]
    lines = [
        "| Penalty | Weights chosen | Test RMSE | Less that of exact curvature |",
        "|---|---|---|---|",
    ]
    for method, values in tests.items():
        gaps = values - tests["exact curvature"]
        counts = zip(*np.unique(chosen[method], return_counts=True), strict=True)
        weights = ", ".join(f"{weight:g} ({count}×)" for weight, count in counts if weight)
        paired = interval(gaps) if gaps.any() else ""
        lines.append(f"| {method} | {weights} | {interval(values)} | {paired} |")
    figure = Figure(figsize=(6, 3.4), layout="constrained")
    axes = figure.subplots()
    axes.plot(list(tests), list(tests.values()), "o-", color="#1f77b4", alpha=0.35, markersize=4)
    axes.set(ylabel="test RMSE", ylim=(0, None), xmargin=0.15, title="One line for each seed")
    figure.savefig(folder / "grid_growth.png", dpi=130)
    (folder / "grid_growth.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
    print(*lines, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
