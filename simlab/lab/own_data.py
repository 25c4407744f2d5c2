"""Analyse a table that the page sends. It sends content, never a path, and nothing is kept."""

import dataclasses
import shlex
from pathlib import PurePath
from typing import Any, Literal

import pandas as pd
import pydantic

import simlab
from simlab import datasets
from simlab.checks import SimlabError, choose
from simlab.data import files
from simlab.data.table import Table
from simlab.lab.work import Short
from simlab.lesson.parameters import flag
from simlab.methods import STANDARD_ERRORS
from simlab.report import Report, html
from simlab.report.digits import as_text

MAX_BYTES = 20 * 10**6
_SHOWN_ROWS, _MOST_COLUMNS, _MOST_LEVELS = 5, 300, 200
_NO_HEADINGS = "The first row is taken for headings. If it is data, put a row of names above it."
_READING = {"sheet", "decimal", "na", "encoding"}
_OPTIONS = {
    "fit": {"se", "cluster", "time", "weights", "predict", "forms"},
    "stress": {"coef", "cluster", "time", "weights", "independent"},
    "retest": {"label", "reliability"},
}
# What the page needs for its menus. `suggested` has a response and a predictor to start from.
MENUS = {
    "bytes": MAX_BYTES,
    "methods": list(STANDARD_ERRORS),
    "tables": list(datasets.CREDITS),
    "suggested": {"test-scores": ["Test Score", "Hours Studied"], "anscombe": ["y1", "x1"]},
}


class Analysis(pydantic.BaseModel):
    """A command as the menus give it. With no `content`, `name` is a built-in table."""

    name: Short
    content: pydantic.Base64Bytes | None = None
    command: Literal["columns", "fit", "stress", "retest"] = "columns"
    arguments: list[str] = pydantic.Field([], max_length=2)
    sheet: Short | None = None
    decimal: Short | None = None
    na: Short | None = None
    encoding: Short | None = None
    se: Short | None = None
    coef: Short | None = None
    cluster: Short | None = None
    time: Short | None = None
    weights: Short | None = None
    label: Short | None = None
    reliability: float | None = None
    predict: dict[Short, Short] | None = None
    forms: bool = False
    independent: bool = False


def answer(wanted: Analysis) -> dict[str, Any]:
    """Return the table's columns, or a report as HTML with the command that repeats it."""
    if wanted.content is None:
        name = choose("built-in table", wanted.name, datasets.CREDITS)
        file = files.File(name, datasets.csv_file(name).read_bytes())
    else:
        file = files.File(PurePath(wanted.name).name, wanted.content)
    kept = _READING | _OPTIONS.get(wanted.command, set())
    options = wanted.model_dump(include=kept, exclude_defaults=True)
    if wanted.command == "columns":
        return _describe(files.read(file, **options))
    if len(wanted.arguments) != 1 + (wanted.command == "retest"):
        raise SimlabError("Choose the columns first.")
    row = {column: [text] for column, text in options.get("predict", {}).items()}
    new_row = {"predict": row} if "predict" in options else {}
    report: Report = getattr(simlab, wanted.command)(file, *wanted.arguments, **options | new_row)
    words = [wanted.command, "./" * file.name.startswith("-") + file.name, *wanted.arguments]
    for name, value in options.items():
        if isinstance(value, dict):
            value = ",".join(f"{column}={text}" for column, text in value.items())
        words += [flag(name)] if value is True else [flag(name), as_text(value)]
    first = ""
    if options.keys() & {"predict", "forms"}:  # what was asked for comes first, not last
        *rest, asked = report.sections
        first, report = str(html.section(asked)), dataclasses.replace(report, sections=rest)
    page = first + report._repr_html_()
    return {"report": page, "command": shlex.join(["simlab", *words])}


def _describe(table: Table) -> dict[str, Any]:
    if len(table.names) > _MOST_COLUMNS:
        raise SimlabError(
            f"The table has {len(table.names):,} columns, and the lab's menus take "
            f"{_MOST_COLUMNS}. Keep those that you need, or use simlab fit."
        )
    columns = [_column(table, place) for place, name in enumerate(table.names) if name]
    headless = pd.to_numeric(pd.Series(table.names), errors="coerce").notna().all()
    notes = [*table.notes, _NO_HEADINGS] if headless else table.notes
    return {"rows": table.n, "columns": columns, "notes": notes}


def _column(table: Table, place: int) -> dict[str, Any]:
    name, first = table.names[place], table.cells_of(place)[:_SHOWN_ROWS]
    cells = ["" if pd.isna(cell) else as_text(cell) for cell in first.tolist()]
    try:
        values = table.column(name)
    except SimlabError:  # the reason is given if the column is chosen
        values = None
    levels = [*values.categories[:_MOST_LEVELS]] if isinstance(values, pd.Categorical) else None
    numeric = values is not None and levels is None
    term = name if name.isidentifier() and name not in ("TRUE", "FALSE") else f"`{name}`"
    return {"name": name, "term": term, "cells": cells, "numeric": numeric, "levels": levels}
