"""Find which delimiter parts a text's cells, and which of its lines is the header."""

import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from simlab.data import cells
from simlab.data.layout import find_header

SPACES = " "  # as a delimiter: any run of spaces and tabs


@dataclass(frozen=True)
class Dialect:
    """A text's first lines, as they look when split at one delimiter."""

    delimiter: str
    header: list[str]
    found: int  # how many of the wanted names the header has
    row_names: bool  # so that a blank name was put before the header's own
    sample: list[list[str]]  # the rows below the header
    starts: list[int]  # how many lines lie above each of those
    padded: bool = False  # so that the text is to be read `unpadded`

    @classmethod
    def detect(cls, lines: list[str], wanted: frozenset[str]) -> "Dialect":
        """Return the split that finds the most names and, of those, lines up the most rows."""
        *marked, spaced = (cls._split(lines, each, wanted) for each in [*";\t,|", SPACES])
        tabbed = cls._split([unpadded(line.encode()).decode() for line in lines], "\t", wanted)
        # Spaces part the words of a title or a name too, so they must find all the names to win.
        aligned = [spaced, replace(tabbed, padded=True)]
        marked += [dialect for dialect in aligned if 0 < len(wanted) == dialect.found]
        return max(marked, key=cls._score)

    @classmethod
    def _split(cls, lines: list[str], delimiter: str, wanted: frozenset[str]) -> "Dialect":
        split = [*split_rows(_uncommented(lines, delimiter, wanted), delimiter)] or [([], 0)]
        rows, ends = [row for row, _ in split], [end for _, end in split]
        top, found = find_header(rows, wanted)
        header, sample = rows[top], rows[top + 1 :]
        # R's write.table starts each row with a name of its own, and gives that column no heading.
        body = [row for row in itertools.takewhile(any, sample) if len(row) > 1]
        names = {row[0] for row in body if len(row) == len(header) + 1}
        row_names = len(names) == len(body) and any(row[-1].strip() for row in body)
        return cls(delimiter, [""] * row_names + header, found, row_names, sample, ends[top:])

    def _score(self) -> tuple[int, ...]:
        named = {j for j, name in enumerate(self.header) if name.strip()}
        last = max(named, default=0)

        def lines_up(row: list[str]) -> bool:
            filled = {j for j, cell in enumerate(row) if cell}
            run_together = self.delimiter == "\t" and "" in row and any(map(_is_two_cells, row))
            return len(row) > last and filled <= named | {0} and not run_together

        lined_up = sum(map(lines_up, self.sample))
        # Of two splits that both line up, the one that cuts no name in two, and assumes less
        return self.found, len(named) > 1, last > 0, lined_up, -len(named), not self.row_names


def unpadded(text: bytes) -> bytes:
    """Put one tab between aligned columns, and leave the single spaces in labels like New York."""
    return re.sub(rb"[ \t]{2,}", b"\t", re.sub(rb"(?m)^[ \t]+", b"", text))


def split_rows(lines: Iterable[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Yield each row, and the number of lines up to its end."""
    if delimiter == SPACES:
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):  # a cell too long for this reader ends the rows
        yield from ((row, reader.line_num) for row in reader)


def _is_two_cells(cell: str) -> bool:
    """Whether spaces part two numbers, or a label and a measurement, unlike in "Site 1"."""
    numbers = [*filter(cells.is_number, parts := cell.split())]
    measured = numbers == parts or any("." in number for number in numbers)
    return len(parts) > 1 and measured and not cells.is_number(cell)


def _uncommented(lines: list[str], delimiter: str, wanted: frozenset[str]) -> Iterator[str]:
    """NumPy writes its header after a #, and not always with the delimiter of the data."""
    comments = [*itertools.takewhile(lambda line: line.startswith("#"), lines)]
    for line in comments:
        text = line.lstrip("# \t")
        if delimiter == SPACES or delimiter not in text:
            text = delimiter.join(re.split(r"[\s,;|]+", text.strip()))
        yield line if cells.key(line.split(delimiter)[0]) in wanted else text  # "# of rooms"
    yield from lines[len(comments) :]
