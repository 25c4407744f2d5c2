"""Read a table from wherever the user keeps it."""

import itertools
import re
import sys
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from simlab import datasets
from simlab.checks import SimlabError
from simlab.data import cells
from simlab.data.delimited import read_text
from simlab.data.labelled import read_labelled
from simlab.data.missing import Codes as Codes
from simlab.data.missing import Missing
from simlab.data.table import MAX_BYTES, Reading, Table
from simlab.data.workbook import read_workbook

_BLOCK = 2**20
# How each kind of file begins, whatever it is called. Anything else is taken for text.
_READERS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": read_workbook,
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01|\$FL[23]": read_labelled,
}


@dataclass(frozen=True)
class File:
    """A file that is given by its content, such as an upload or pasted cells. No path is opened.

    Attributes:
        name: What messages call it. The content alone decides how it is read.
        content: Its bytes.

    Example:
        >>> read(File("pasted", b"x\\ty\\n1\\t3\\n2\\t5"), ["y"]).numbers("y")
        array([3., 5.])
    """

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name


def read(
    source: Any,
    wanted: Collection[str] = (),
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    na: Codes = None,
    encoding: str | None = None,
) -> Table:
    """Read a table whose columns will be used as numbers or labels.

    Args:
        source: A path, "-" for stdin, a built-in table's name, a `File`, a data frame or a dict
            of columns.
        wanted: Names of columns, by which the header is found.
        sheet: A workbook's sheet. By default, the first visible one with those columns.
        decimal: The decimal mark, "." or ",", if the file leaves it in doubt.
        na: Further codes for missing, such as -999. With "none", the usual ones do not count.
        encoding: The text's encoding, such as "cp1250". By default it is detected.

    Returns:
        The table, with notes on anything that was left out or guessed.

    Example:
        >>> read({"age": [31, -999]}, na=-999).numbers("age")
        array([31., nan])
    """
    if decimal not in (None, ".", ","):
        raise SimlabError(f"The decimal mark must be . or , and not {decimal!r}.")
    return _table(source, Reading(_keys(wanted), sheet, decimal, Missing.of(na), encoding))


def read_cells(
    source: Any,
    wanted: Collection[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read a list, such as a roster, keeping every row below the header and every cell as text.

    Args:
        source, wanted, sheet, encoding: As for `read`.

    Returns:
        A frame of strings with their white space tidied, and "" for an empty cell.

    Example:
        >>> read_cells(File("roster", b"id,name\\n007,NA")).values.tolist()
        [['007', 'NA']]
    """
    table = _table(source, Reading(_keys(wanted), sheet, encoding=encoding, verbatim=True))
    columns = (table.cells_of(j).astype(object).fillna("") for j in range(len(table.names)))
    rows = zip(*(map(cells.tidy, column) for column in columns), strict=True)
    return pd.DataFrame(rows, columns=[*table.names])


def _keys(names: Collection[str]) -> frozenset[str]:
    if strange := [name for name in names if not isinstance(name, str)]:
        raise SimlabError(f"Give a column by its name, not as a {type(strange[0]).__name__}.")
    return frozenset(map(cells.key, names))


def _table(source: Any, reading: Reading) -> Table:
    if not isinstance(source, str | Path | File):
        return Table.of(source, reading)
    data = source.content if isinstance(source, File) else _load(source)
    if len(data) > MAX_BYTES:
        raise _too_large(source)
    if data.startswith((b"\x1f\x8b", b"\xfd7zXZ")):
        raise SimlabError(f"{source} is compressed. Unpack it first.")
    if not data or data.isspace():
        raise SimlabError(f"{source} is empty. Save the table again, with a header row.")
    reader = next((each for start, each in _READERS.items() if re.match(start, data)), read_text)
    if reading.sheet is not None and reader is not read_workbook:
        raise SimlabError(f"{source} is not a workbook, so it has no sheets. Leave out --sheet.")
    return reader(data, reading)


def _load(source: str | Path) -> bytes:
    path = Path(source)
    try:
        if source in datasets.CREDITS and not path.exists():
            return datasets.csv_file(str(source)).read_bytes()
        if (size := 0 if source == "-" else path.stat().st_size) > MAX_BYTES:
            raise _too_large(source)
        with sys.stdin.buffer if source == "-" else path.open("rb") as file:
            # A pipe has no size, and asking for MAX_BYTES at once would reserve them all.
            blocks = iter(lambda: file.read(size or _BLOCK), b"")
            return b"".join(itertools.islice(blocks, MAX_BYTES // _BLOCK + 1))
    except OSError as error:
        raise SimlabError(
            f"Cannot read {source}: {error.strerror}. Check the path, or try a "
            f"built-in table: {', '.join(datasets.CREDITS)}."
        ) from None


def _too_large(source: Any) -> SimlabError:
    return SimlabError(f"{source} is over the limit of 1 GB. Save just the columns that you need.")
