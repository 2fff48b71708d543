"""A bar for each workload and library, relative to the fastest peer."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
import matplotlib.figure


def draw(results: Mapping[str, Mapping[str, float]], path: Path) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "augspec", "font.size": 9})
    figure = matplotlib.figure.Figure(figsize=(7, 0.55 * len(results) + 0.7), layout="constrained")
    axes = figure.subplots()
    for row, rates in enumerate(results.values()):
        peer = max((name for name in rates if name not in ("augspec", "limit")), key=rates.__getitem__)
        for name, shift, colour in (("augspec", -0.19, "#1f6feb"), (peer, 0.19, "#9aa4b2")):
            bar = axes.barh(row + shift, rates[name] / rates[peer], 0.36, color=colour)
            axes.bar_label(bar, [f"{name} {rates[name]:,.0f}/s"], padding=3)
    axes.set_yticks(range(len(results)), list(results))
    axes.set_xlabel("images a second on one core, as a multiple of the fastest peer")
    axes.invert_yaxis()
    axes.margins(x=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None} if path.suffix == ".svg" else None)
