"""Results as JSON and CSV."""

import csv
import functools
import io
import json
import math
import platform
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from simlab.engine.labels import nameable
from simlab.engine.results import flatten


def plain(value: Any) -> Any:
    """Return nested data in Python's own types, with None for whatever is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {name: plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


@functools.cache  # reading five packages' metadata takes longer than a small run
def versions() -> dict[str, Any]:
    """Return the versions of Python and of the packages that the numbers depend on."""
    packages = {name: version(name) for name in ("simlab", "numpy", "numba", "scipy", "matplotlib")}
    return {"versions": {"python": platform.python_version()} | packages}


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
