"""Results as JSON and CSV."""

import csv
import hashlib
import io
import json
import platform
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from simlab.engine.grid import nameable
from simlab.engine.results import flatten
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
        "notes": outcome.message.notes,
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


def as_json(document: Mapping[str, Any]) -> str:
    """Write one key to a line, and one item to a line in lists of records."""
    encode = json.JSONEncoder(allow_nan=False, default=nameable).encode

    def value(item: Any) -> str:
        if isinstance(item, list) and item and isinstance(item[0], dict):
            return "[\n    " + ",\n    ".join(map(encode, item)) + "\n  ]"
        return encode(item)

    lines = (f"  {encode(key)}: {value(item)}" for key, item in document.items())
    return "{\n" + ",\n".join(lines) + "\n}\n"


def csv_parts(
    parts: Iterable[Sequence[Mapping[str, Any]]], factors: Collection[str] = ()
) -> Iterator[bytes]:
    """Write rows that arrive a part at a time, under one header."""
    for index, rows in enumerate(parts):
        header, lines = flatten(rows, factors)
        file = io.StringIO()
        csv.writer(file).writerows(
            [_inert(cell) if isinstance(cell, str) else cell for cell in line]
            for line in (lines if index else [header, *lines])
        )
        yield file.getvalue().encode()


def _inert(text: str) -> str:
    """Keep a spreadsheet from running text as a formula."""
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) else text
