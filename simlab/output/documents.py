"""Results as JSON and CSV."""

import csv
import hashlib
import io
import json
import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simlab.lesson.running import Outcome


def summary(outcome: Outcome, files: Sequence[Path]) -> dict[str, Any]:
    """Return what `--json` prints."""
    return {
        "experiment": outcome.experiment.source,
        "command": outcome.command,
        "seed": outcome.results.seed,
        "reps": outcome.results.reps,
        "params": outcome.parameters.model_dump(mode="json"),
        "files": [str(file) for file in files],
        "title": outcome.message.title,
        "takeaway": outcome.message.takeaway,
        "notes": list(filter(None, outcome.message.notes)),
        "results": outcome.results.rows,
    }


def combined(summaries: Sequence[dict[str, Any]]) -> dict[str, Any]:
    """Return one document, with the keys of a summary, for several experiments."""
    return {
        "seed": summaries[0]["seed"],
        "reps": max(each["reps"] for each in summaries),
        "params": {each["experiment"]: each["params"] for each in summaries},
        "files": [file for each in summaries for file in each["files"]],
        "takeaways": {each["experiment"]: each["takeaway"] for each in summaries},
        "results": [
            {"experiment": each["experiment"]} | row
            for each in summaries
            for row in each["results"]
        ],
    }


def versions() -> dict[str, Any]:
    packages = {name: version(name) for name in ("simlab", "numpy", "numba", "scipy", "matplotlib")}
    return {"versions": {"python": platform.python_version()} | packages}


def record(outcome: Outcome, files: Sequence[Path]) -> dict[str, Any]:
    """Return the summary, with what it takes to repeat the run elsewhere."""
    extra = versions()
    if path := outcome.experiment.path:
        extra["sha256"] = hashlib.sha256(path.read_bytes()).hexdigest()
    return extra | summary(outcome, files)


def as_json(document: Any) -> str:
    return json.dumps(document, indent=2, allow_nan=False, default=str) + "\n"


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Return one line to a row. Each name in the rows' conditions gets a column of its own."""
    factors = list(dict.fromkeys(name for row in rows for name in row.get("condition", ())))
    fields = [name for name in (rows[0] if rows else ()) if name != "condition"]
    lines: list[list[Any]] = [
        [f"condition_{it}" if it in fields else it for it in factors] + fields
    ]
    lines += [
        [*(row["condition"].get(it) for it in factors), *map(row.get, fields)] for row in rows
    ]
    file = io.StringIO()
    csv.writer(file).writerows([map(_inert, line) for line in lines])
    return file.getvalue()


def _inert(cell: Any) -> Any:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
