"""Write a grid's conditions as plain data, whatever objects they hold."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np


class Labels:
    """Conditions as plain data, for files and tables, with no two values under one label.

    A function or object goes by its name, and different ones of the same name are numbered. An
    array of over `most` values goes by its shape, in the same way.
    """

    def __init__(self, conditions: list[dict[str, Any]], most: float = math.inf) -> None:
        self._most = most
        self.values: dict[tuple[str, str], Any] = {}  # by factor and the label's repr
        self._namesakes: dict[tuple[str, str], list[Any]] = {
            (name, repr(value)): [value]  # text is its own label, so it comes first
            for condition in conditions
            for name, value in condition.items()
            if type(value) is str
        }
        self._known: dict[tuple[str, int], Any] = {}
        self.conditions = [
            {name: self._label(name, value) for name, value in condition.items()}
            for condition in conditions
        ]

    def _label(self, name: str, value: Any) -> Any:
        if type(value) in (str, int, bool) or (type(value) is float and math.isfinite(value)):
            return value
        if (name, id(value)) not in self._known:
            label, content = _as_data(value), _content(value)
            if isinstance(label, list) and (array := np.array(label, object)).size > self._most:
                label = f"array{list(array.shape)}"
            namesakes = self._namesakes.setdefault((name, repr(label)), [])
            if content not in namesakes:
                namesakes.append(content)
            if place := namesakes.index(content):
                label = f"{label} {place + 1}"
            self._known[name, id(value)], self.values[name, repr(label)] = label, value
        return self._known[name, id(value)]

    def adapt(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Let a function of a condition's values take their labels instead."""
        return Labelled(function, self.values) if self.values else function


@dataclass(frozen=True)
class Labelled:
    """A function of a condition's values that takes their labels. `Labels.adapt` makes one."""

    function: Callable[..., Any]
    values: dict[tuple[str, str], Any]

    def resolve(self, labels: Mapping[str, Any]) -> dict[str, Any]:
        """Return the values that these labels stand for."""
        return {name: self.values.get((name, repr(label)), label) for name, label in labels.items()}

    def __call__(self, /, *args: Any, **labels: Any) -> Any:
        return self.function(*args, **self.resolve(labels))


def nameable(value: Any) -> Any:
    """Stand in for a grid value that JSON cannot hold, in a way that is the same in every run."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if repr(value) == object.__repr__(value) and not hasattr(value, "__name__"):
        return type(value).__name__
    return getattr(value, "__name__", None) or re.sub(r" at 0x\w+", "", repr(value))


def _as_data(value: Any) -> Any:
    try:
        text = json.dumps(value, default=nameable)
    except (TypeError, ValueError, RecursionError):
        return re.sub(r" at 0x\w+", "", repr(value))
    return json.loads(text, parse_constant=lambda name: str(float(name)))


def _content(value: Any) -> Any:
    """Return something that is equal for two values only if they are interchangeable."""
    import cloudpickle

    try:
        return json.dumps(value)
    except (TypeError, ValueError):
        try:
            return cloudpickle.dumps(value)
        except Exception:  # an object may refuse in any way that it likes
            return id(value)
