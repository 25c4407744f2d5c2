"""A retest in words and tables."""

import functools
from typing import Any

from simlab.report import Listing, Section
from simlab.report.digits import measurement

_SHOWN = 20
PARTS = {
    "change": "observed change",
    "regression": "regression to the mean",
    "overall_mean": "change in overall mean",
    "overall_spread": "change in overall spread",
    "unexplained": "unexplained",
}


def describe(facts: dict[str, Any], first: str, second: str) -> list[Section]:
    write = functools.partial(measurement, sd=min(facts["sd_first"], facts["sd_second"]))
    *notes, caveat = facts["notes"]

    overall = [["", first, second, "change"]]
    for name, label in ("mean", "mean"), ("sd", "SD"):
        before, after = facts[f"{name}_first"], facts[f"{name}_second"]
        overall.append([label, write(before), write(after), write(after - before)])

    labels = {"first": f"mean of {first}", "second": f"mean of {second}"}
    labels |= {name: part if name == "change" else f"  {part}" for name, part in PARTS.items()}
    labels["unexplained_se"] = "  its standard error"
    groups = [["", *(f"{name} {group['n']:,}" for name, group in facts["groups"].items())]]
    for name, label in labels.items():
        groups.append([label, *(write(group[name]) for group in facts["groups"].values())])

    forecasts = Listing(
        ["row", first, "forecast", second],
        facts["forecasts"],
        lambda row: [
            row.get("label") or str(row["row"]),
            *map(write, [row["first"], row["forecast"], row["second"]]),
        ],
    )
    rule = f"Each keeps {facts['slope']:.3g} of its distance from the mean."
    return [
        Section("Everyone", overall, [f"The correlation is {facts['correlation']:.4f}.", *notes]),
        Section(f"Groups chosen on {first}", groups, [caveat]),
        Section("Shrunken forecasts", forecasts, [rule], shown=_SHOWN),
    ]
