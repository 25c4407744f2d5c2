"""A stress test in words and tables."""

from collections.abc import Callable
from typing import Any

from simlab.engine.results import Results
from simlab.report import Section
from simlab.report.digits import interval, significant


def replications(results: Results) -> str:
    """Say how many replications the scenarios had."""
    counts = sorted({min(results.attempts), max(results.attempts)})
    return f"{' to '.join(f'{count:,}' for count in counts)} replications"


def describe(facts: dict[str, Any], results: Results) -> list[Section]:
    """Return the sections of a `StressReport` that has these facts."""
    methods, params = list(facts["intervals"]), facts["params"]
    *notes, cannot_check = facts["notes"]

    def grid(measure: str, write: Callable[[float], str]) -> list[list[str]]:
        table = [["scenario", *methods]]
        for case in facts["scenarios"]:
            values = [results.value(method, measure, scenario=case) for method in methods]
            table.append([case, *map(write, values)])
        return table

    meanings = [f"{case}: {meaning}." for case, meaning in facts["scenarios"].items()]
    heading = f"Real coverage of {100 * params['level']:g}% intervals for {params['coef']}"
    error = max(row["mcse"] or 0 for row in results.select(None, "coverage"))
    basis = (
        f"{replications(results)}, seed {facts['seed']}; no Monte Carlo standard error exceeds "
        f"{100 * error:.2f} points."
    )
    own = [
        [name, *interval(ends["low"], ends["high"])] for name, ends in facts["intervals"].items()
    ]
    order = f"Those that qualify, in order of preference: {', '.join(facts['candidates'])}."
    return [
        Section("Scenarios", text=[*meanings, *notes]),
        Section(
            heading,
            grid("coverage", "{:.1%}".format),
            [basis] + [order] * bool(facts["candidates"]),
        ),
        Section("Average width", grid("width", significant)),
        Section("Your intervals", [["method", "from", "to"], *own]),
        Section("Verdict", text=[facts["verdict"]["text"], cannot_check]),
    ]
