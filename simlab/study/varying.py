"""Lay a TOML study's grid and cases over the rest of its settings."""

import copy
import json
import logging
from collections.abc import Iterator, Mapping
from typing import Any

from simlab.checks import SimlabError
from simlab.engine.grid import check_count, conditions_of
from simlab.generate.design import Design
from simlab.generate.distributions import DISTRIBUTIONS
from simlab.study.keys import as_methods
from simlab.study.own_design import OwnDesign
from simlab.study.spec import read_design

MAX_SCORED = 300_000  # methods in all conditions; the rows of each take some 10 kB


def conditions(grid: Any, cases: Any) -> list[dict[str, Any]]:
    """Cross the cases with the grid. Each condition maps dotted keys to values."""
    if not (isinstance(cases, list) and all(isinstance(t, dict) for t in [grid, *cases])):
        raise SimlabError(
            "Write [grid] over keys with lists of values, and [[cases]] over each case."
        )
    points = [dict(dotted(point)) for point in conditions_of(dict(dotted(grid)))]
    cases = [dict(dotted(case)) for case in cases]
    check_count(len(points) * len(cases))
    if both := set().union(*points) & set().union(*cases):
        raise SimlabError(f"{min(both)} is under both [grid] and [[cases]]. Keep one.")
    return [case | point for case in cases for point in points]


def dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value in nested tables, after its dotted key."""
    for key, value in table.items():
        name = prefix + key
        is_method = name.lower().startswith("methods.")  # whose name keeps its letter case
        name = "methods" + name[len("methods") :] if is_method else name.lower()
        if isinstance(value, dict) and (value or not is_method):
            yield from dotted(value, f"{name}.")
        else:
            yield name, value


class Designs:
    """Called with a condition, lays its dotted keys over a file's settings to give a `Design`."""

    def __init__(self, settings: dict[str, Any], own: OwnDesign | None = None) -> None:
        self._own = own
        self._settings = json.dumps(settings)  # from which each condition reads its own copy

    def __call__(self, /, **condition: Any) -> Design:
        settings = json.loads(self._settings)
        for path, value in condition.items():
            *tables, key = path.split(".")
            if tables[:1] == ["methods"] and "methods" in settings:
                settings["methods"] = as_methods(settings["methods"])
            table = settings
            for name in tables:
                table = table.setdefault(_as_in(table, name), {})
                if not isinstance(table, dict):
                    raise SimlabError(
                        f"The grid's {path} does not exist, as {name} is not a table. Check it."
                    )
            table[_as_in(table, key)] = copy.deepcopy(value)
        return read_design(settings, self._own)

    def check(self, conditions: list[dict[str, Any]]) -> None:
        """Refuse any invalid condition, and point out a factor that no distribution takes."""
        used: dict[str, set[str]] = {"errors": set(), "regressors": set()}
        scored = 0
        for design in (self(**condition) for condition in conditions):
            if (scored := scored + len(design.labelled)) > MAX_SCORED:
                raise SimlabError(
                    f"The conditions times the methods are over {MAX_SCORED:,}. Split the study."
                )
            used["errors"].add(design.model.errors.name)
            used["regressors"].update(process.name for process in design.model.x.processes)
        for name in sorted(set().union(*conditions)):
            table, _, key = name.partition(".")
            takers = [kind.name for kind in DISTRIBUTIONS.values() if key in kind.parameters()]
            if table in used and takers and used[table].isdisjoint(takers):
                logging.getLogger("simlab").warning(
                    f"{name} changes nothing unless {table}.distribution is {' or '.join(takers)}."
                )


def _as_in(table: dict[str, Any], key: str) -> str:
    """Return a key in the letter case that the table has it in already, if it does."""
    return key if key in table else next((k for k in table if k.lower() == key.lower()), key)
