"""The one table that a study lays out for a paper."""

from collections.abc import Sequence

from simlab.checks import choose, listed
from simlab.engine.results import Row
from simlab.report import Section
from simlab.report.digits import decimals_for, significant
from simlab.study.keys import Layout
from simlab.study.tables import LINES_SHOWN, Factors

_NAMES = {"sd": "SD", "rmse": "RMSE", "mean_se": "mean SE", "model_se": "model SE"}
_NAMES |= {"relative_se_error": "relative SE error", "rejection": "rejection rate"}
_MOST_DIGITS = 12

Place = tuple[str, ...]  # a row's or a column's values


def paper_table(layout: Layout, rows: Sequence[Row], factors: Factors, title: str) -> Section:
    """Return the chosen measures, with `layout.across` in the columns and the rest in the rows."""
    known = dict.fromkeys(row["measure"] for row in rows)
    measures = [choose("measure", name, known) for name in layout.measures]
    known = dict.fromkeys(row["method"] for row in rows)
    methods = [choose("method", name, known) for name in layout.methods or known]
    across = [choose("across", name, ["measure", "method", *factors]) for name in layout.across]
    down = [name for name in [*factors, "measure", "method"] if name not in across]
    if len(measures) == 1:  # which the caption names
        down, across = ([name for name in way if name != "measure"] for way in (down, across))

    cells: dict[tuple[Place, Place], str] = {}
    largest = {}
    for measure in measures:
        name = _NAMES.get(measure, measure.replace("_", " "))
        chosen = [row for row in rows if row["measure"] == measure and row["method"] in methods]
        largest[name] = max((row["mcse"] or 0 for row in chosen), default=0)
        for row in chosen:
            place = factors.written(row["condition"]) | {"measure": name, "method": row["method"]}
            line, column = (tuple(place.get(key, "") for key in way) for way in (down, across))
            cells[line, column] = _cell(row, layout, largest[name])

    levels = {name: [*texts.values(), ""] for name, texts in factors.items()}
    levels |= {"measure": [*largest], "method": methods}
    lines = _in_order({line for line, _ in cells}, [levels[name] for name in down])
    columns = _in_order({column for _, column in cells}, [levels[name] for name in across])
    what = listed(largest)
    headings = [_heading(across, column, factors) if across else ("", what) for column in columns]
    header = [*down, *(": ".join(filter(None, heading)) for heading in headings)]
    body = [[*line, *(cells.get((line, column), "–") for column in columns)] for line in lines]
    errors = "Monte Carlo standard errors are in brackets."
    if layout.mcse == "largest":
        most = listed(f"{significant(mcse, 2)} for {name}" for name, mcse in largest.items())
        errors = f"The largest Monte Carlo standard error is {most}."
    return Section(
        what,
        [header, *body],
        [errors],
        len(down),
        LINES_SHOWN,
        caption=layout.caption or f"{title}: {what}.",
        label=layout.label,
        groups=[""] * len(down) + [group for group, _ in headings],
    )


def _in_order(places: set[Place], levels: list[list[str]]) -> list[Place]:
    ranks = [{text: rank for rank, text in enumerate(texts)} for texts in levels]
    return sorted(places, key=lambda place: [*map(dict.__getitem__, ranks, place)])


def _heading(across: list[str], column: Place, factors: Factors) -> tuple[str, str]:
    """Return what a column shares with its neighbours, and what is its own."""
    *shared, (last, own) = zip(across, column, strict=True)
    words = [f"{name} = {text}" if name in factors else text for name, text in shared]
    return ", ".join(words + [last] * (last in factors)), own


def _cell(row: Row, layout: Layout, largest_mcse: float) -> str:
    if row["value"] is None:
        return "–"
    digits = layout.digits
    if digits is None:  # enough for two of the largest MCSE's
        digits = min(decimals_for(largest_mcse or 0.01, 2), _MOST_DIGITS)
    value, mcse = f"{row['value']:z.{digits}f}", row["mcse"]
    if mcse is None or layout.mcse != "brackets":
        return value
    if mcse and not round(mcse, digits) and (needed := decimals_for(mcse, 1)) <= _MOST_DIGITS:
        digits = needed  # as zero it would claim that the value is exact
    return f"{value} ({mcse:.{digits}f})"
