"""Let the engine see what a trial does: which data sets it fits, and whether one at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Watch:
    wants_data: bool = False
    one_at_a_time: bool = False
    rows: int = 0  # of the longest data set that it fits
    refactored_terms: int = 0  # of the widest shared design that each batch factors again
    data_sets: list[dict[str, Any]] = field(default_factory=list)  # the first replication's columns


current: ContextVar[Watch | None] = ContextVar("watch", default=None)


@contextmanager
def watching(wants_data: bool = False) -> Iterator[Watch]:
    token = current.set(watch := Watch(wants_data))
    try:
        yield watch
    finally:
        current.reset(token)


def data_sets() -> list[dict[str, Any]] | None:
    """Return the list to add a data set to, if anyone wants it."""
    watch = current.get()
    return watch.data_sets if watch and watch.wants_data else None
