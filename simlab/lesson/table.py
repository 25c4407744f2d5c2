"""An experiment's rows as a table to read."""

from collections.abc import Sequence

from simlab.engine.results import Results, Row
from simlab.report import Section
from simlab.report.digits import brief, mcse_format


def tabulate(results: Results, measures: Sequence[str], notes: Sequence[str]) -> Section:
    """Return the rows of these measures, or of all if none is given, over the notes."""
    rows = _in_order(results.rows, measures)
    factors = list(dict.fromkeys(name for row in rows for name in row["condition"]))
    numbers = {
        "simulated": [_number(row, row["value"], "undefined") for row in rows],
        "± MCSE": [_number(row, row["mcse"], "-") for row in rows],
    }
    if any(row["theory"] is not None for row in rows):
        numbers["exact"] = [_number(row, row["theory"], "") for row in rows]
    if any(row["reps"] != results.reps for row in rows):
        numbers["replications"] = [f"{row['reps']:,}" for row in rows]

    labels = ["measure", *factors, "method"]
    table = [[*labels, *numbers]]
    previous: list[str] = []
    for row, *cells in zip(rows, *numbers.values(), strict=True):
        place = [row["measure"], *(brief(row["condition"].get(name, "")) for name in factors)]
        changed = ["" if place[:i] == previous[:i] else name for i, name in enumerate(place, 1)]
        table.append([*changed, row["method"], *cells])
        previous = place
    basis = f"{results.reps:,} replications, seed {results.seed}. MCSE: Monte Carlo standard error."
    return Section("", table, [basis, *notes], len(labels))


def _in_order(rows: Sequence[Row], measures: Sequence[str]) -> list[Row]:
    """Group the rows by measure, and within that by condition."""
    measures = measures or list(dict.fromkeys(row["measure"] for row in rows))
    rows = [row for row in rows if row["measure"] in measures]
    conditions = [row["condition"] for row in rows]
    return sorted(
        rows, key=lambda row: (measures.index(row["measure"]), conditions.index(row["condition"]))
    )


def _number(row: Row, value: float | None, missing: str) -> str:
    pattern = mcse_format(row["value"] or 0, row["mcse"], least=4)
    return missing if value is None else format(value, pattern)
