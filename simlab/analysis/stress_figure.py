"""The figure of a stress test: coverage by scenario and method, over the user's own intervals."""

from typing import Any

import numpy as np

from simlab import plot
from simlab.analysis.contest import falls_short
from simlab.engine.results import Results
from simlab.report import short


def draw(facts: dict[str, Any], results: Results, slide: plot.Slide) -> None:
    """Paint the figure of a `StressReport` that has these facts."""
    from matplotlib.colors import LinearSegmentedColormap, TwoSlopeNorm

    methods, cases = list(facts["intervals"]), list(facts["scenarios"])
    level = facts["params"]["level"]
    error = max(row["mcse"] or 0 for row in results.select(None, "coverage"))
    key = (
        f"Orange: too rare. Bold numbers: over 2 points short of {100 * level:g}%. Grey methods do "
        f"not qualify. Dashed: your estimate. Monte Carlo SEs are at most {100 * error:.1f} points."
    )
    heat, own = slide.panels("A;A;A;A;B", key=key, left=2.2, gap=0.25, top=-0.15)
    coverage = np.array(
        [[results.value(name, "coverage", scenario=case) for name in methods] for case in cases]
    )
    colors = LinearSegmentedColormap.from_list("coverage", [plot.RED, "#F7F7F7", plot.BLUE])
    heat.imshow(coverage, colors, TwoSlopeNorm(level, level - 0.12, level + 0.12), aspect="auto")
    for (row, column), value in np.ndenumerate(coverage):
        weight = "bold" if falls_short(value, level) else "normal"
        plot.label(
            heat,
            f"{value:.1%}",
            column,
            row,
            "white" if value < level - 0.09 else plot.INK,
            size=14,
            weight=weight,
        )
    heat.set_xticks(range(len(methods)), methods, size=14)
    heat.set_yticks(range(len(cases)), cases, color=plot.INK, size=14)
    heat.tick_params(length=0, labeltop=True, labelbottom=False, pad=7)
    for method, text in zip(methods, heat.get_xticklabels(), strict=True):
        qualifies = method in facts["candidates"]
        text.set(
            color=plot.INK if qualifies else plot.GREY, weight="bold" if qualifies else "normal"
        )
    heat.spines[:].set_visible(False)

    for x, (method, ends) in enumerate(facts["intervals"].items()):
        chosen = method == facts["verdict"]["method"]
        if np.isfinite([ends["low"], ends["high"]]).all():
            own.vlines(
                x, ends["low"], ends["high"], color=plot.INK if chosen else plot.PALE, linewidth=9
            )
        else:
            word = "undefined" if np.isnan(ends["low"]) else "endless"
            plot.label(own, word, x, ends["estimate"], plot.GREY, at=(0, 5), size=12)
        if chosen:
            heat.bar(
                x, len(cases), 1, -0.5, fill=False, edgecolor=plot.INK, linewidth=2.5, clip_on=False
            )
    plot.benchmark(own, y=ends["estimate"])
    heat.set(xlim=(-0.5, len(methods) - 0.5), ylim=(len(cases) - 0.5, -0.5))
    own.set(
        xlim=heat.get_xlim(),
        xticks=[],
        xlabel=f"Your own interval for {short(facts['params']['coef'])} under each method",
    )
    own.locator_params("y", nbins=3)
    own.spines["bottom"].set_visible(False)
