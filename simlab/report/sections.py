"""The form in which every result is presented, whether in a terminal, a page or a paper."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple


class Section(NamedTuple):
    """A heading over a table, whose first row is its header, and then paragraphs.

    Example:
        >>> section = Section("Fit", [["term", "estimate"], ["x", "1.98"]], ["n = 30"])
    """

    heading: str
    table: Sequence[Sequence[str]] = ()
    text: Sequence[str] = ()
    labels: int = 1  # how many of the table's columns are words rather than numbers
    shown: int | None = None  # the most rows that a terminal shows; 0 leaves the section to files
    # For LaTeX
    caption: str = ""  # in place of one made from the report's title
    label: str = ""  # to refer to it by
    groups: Sequence[str] = ()  # over each column whose header starts with "group: "


@dataclass(frozen=True)
class Listing(Sequence[Sequence[str]]):
    """A table with a row for each of very many records, written only when it is shown."""

    header: Sequence[str]
    records: Sequence[Any]
    write: Callable[[Any], Sequence[str]]

    def __len__(self) -> int:
        return 1 + len(self.records)

    def __getitem__(self, index: Any) -> Any:
        wanted = range(len(self))[index]
        if isinstance(wanted, range):
            return [self[row] for row in wanted]
        return self.write(self.records[wanted - 1]) if wanted else self.header

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)  # so that a report can be pickled, whatever `write` is


def abridged(sections: Iterable[Section]) -> list[Section]:
    """Cut sections to what each allows a terminal to show."""
    kept = []
    for section in sections:
        if section.shown and (more := len(section.table) - 1 - section.shown) > 0:
            text = [*section.text, f"The saved tables have {more:,} more lines."]
            section = section._replace(table=section.table[: section.shown + 1], text=text)
        if section.shown != 0:
            kept.append(section)
    return kept
