"""Read CSV, TSV and Excel files as people really save them."""

import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from simlab import datasets
from simlab.checks import SimlabError
from simlab.data.delimited import read_text
from simlab.data.table import Table, key
from simlab.data.workbook import read_workbook

MAX_BYTES = 2**30

# What stands for a missing value: -999, "-999,-99", a list of codes, or "none"
Codes = str | float | Collection[str | float] | None


def read(
    source: Any,
    wanted: Collection[str],
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    na: Codes = None,
    encoding: str | None = None,
) -> Table:
    """Read a path, "-" for stdin, a built-in table, a data frame or a dict of columns."""
    if decimal not in (None, ".", ","):
        raise SimlabError(f"The decimal mark must be . or , and not {decimal!r}.")
    if strange := [name for name in wanted if not isinstance(name, str)]:
        raise SimlabError(f"Give a column by its name, not as a {type(strange[0]).__name__}.")
    if isinstance(source, str | Path):
        data, names = _bytes(source), {key(name) for name in wanted}
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table = read_workbook(data, names, sheet, MAX_BYTES)
        elif sheet is not None:
            raise SimlabError(
                f"{source} is not a workbook, so it has no sheets. Leave out --sheet."
            )
        else:
            table = read_text(data, names, decimal)
    else:
        table = Table.of(source)
    table.decimal = decimal
    return table


def _bytes(source: str | Path) -> bytes:
    path = Path(source)
    try:
        if source in datasets.CREDITS and not path.exists():
            return datasets.csv_file(str(source)).read_bytes()
        large = source != "-" and path.stat().st_size > MAX_BYTES
        with sys.stdin.buffer if source == "-" else path.open("rb") as file:
            data = b"" if large else file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SimlabError(
            f"Cannot read {source}: {error.strerror}. Check the path, or try a "
            f"built-in table: {', '.join(datasets.CREDITS)}."
        ) from None
    if large or len(data) > MAX_BYTES:
        raise SimlabError(
            f"{source} is over the limit of 1 GB. Save just the columns that you need."
        )
    if data.startswith((b"\x1f\x8b", b"\xfd7zXZ")):
        raise SimlabError(f"{source} is compressed. Unpack it first.")
    if not data.strip():
        raise SimlabError(f"{source} is empty. Save the table again, with a header row.")
    return data
