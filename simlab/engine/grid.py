"""Expand a grid into its conditions."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from simlab.checks import SimlabError

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]

MAX_CONDITIONS = 100_000


def conditions_of(grid: Grid | None) -> list[dict[str, Any]]:
    """Return a grid's conditions: the lists of a dict crossed, or a list of dicts as it is."""
    points: Iterable[Any]
    if grid is None:
        return [{}]
    if isinstance(grid, Mapping):
        axes = [_levels(values) for values in grid.values()]
        count = math.prod(map(len, axes))
        points = (dict(zip(grid, point, strict=True)) for point in itertools.product(*axes))
    elif isinstance(grid, Sequence) and all(isinstance(point, Mapping) for point in grid):
        count, points = len(grid), grid
    else:
        raise SimlabError("Give the grid as a dict of lists, or as a list of dicts.")
    check_count(count)
    return [{name: _plain(value) for name, value in point.items()} for point in points]


def check_count(count: int) -> None:
    """Refuse a grid with no conditions, or too many."""
    if not 1 <= count <= MAX_CONDITIONS:
        raise SimlabError(
            f"The grid has {count:,} conditions. Give each name at least one value, "
            f"and at most {MAX_CONDITIONS:,} conditions in all."
        )


def _levels(values: Any) -> list[Any]:
    listed = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    return list(itertools.islice(values, MAX_CONDITIONS + 1)) if listed else [values]


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
