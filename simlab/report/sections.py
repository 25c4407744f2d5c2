"""The form in which every result is presented, whether in a terminal, a page or a paper."""

from collections.abc import Sequence
from typing import NamedTuple


class Section(NamedTuple):
    """A heading over a table, whose first row is its header, and then paragraphs."""

    heading: str
    table: Sequence[Sequence[str]] = ()
    text: Sequence[str] = ()
    labels: int = 1  # how many of the table's columns are words rather than numbers
