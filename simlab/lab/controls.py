"""The controls of a lesson's last step, Explore: one for each parameter, from its declaration."""

from collections.abc import Mapping
from typing import Any, Literal, get_args, get_origin

import numpy as np
from pydantic.fields import FieldInfo

from simlab.checks import SimlabError
from simlab.lesson.parameters import Parameters, is_list, label, limits
from simlab.report.digits import as_text

_STEPS = 30
_SCALES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.2, 1.5, 2, 3, 4, 5)


def describe(parameters: type[Parameters]) -> list[dict[str, Any]]:
    """Return each control. Every stop of its slider works with the other defaults."""
    return [
        {
            "name": name,
            "label": label(name, field),
            "help": field.description or "",
            "default": "" if _default(field) is None else as_text(_default(field)),
            "list": is_list(field),
            "choices": _choices(field),
            "stops": working_stops(parameters, name, {}),
        }
        for name, field in parameters.model_fields.items()
    ]


def working_stops(
    parameters: type[Parameters], name: str, settings: Mapping[str, str]
) -> list[str]:
    """Return the stops of a parameter's slider that go with these other settings."""
    field, working = parameters.model_fields[name], []
    several = is_list(field) and np.size(_default(field)) > 1
    for text in map(as_text, _scaled_lists(field) if several else _stops(field)):
        try:
            parameters.read({**settings, name: text})
        except SimlabError:
            continue
        working.append(text)
    return working


def _scaled_lists(field: FieldInfo) -> list[tuple[float, ...]]:
    """Return the default list stretched and shrunk, so that one slider moves all its values."""
    if not _stops(field):
        return []
    allowed, whole = limits(field), int in get_args(field.annotation)
    lists = []
    for scale in _SCALES:
        values = np.clip(np.multiply(_default(field), float(scale)), allowed.low, allowed.high)
        tidy = values.round() if whole else values.round(10)
        lists.append(tuple(dict.fromkeys((tidy + 0.0).tolist())))
    return list(dict.fromkeys(lists))


def _default(field: FieldInfo) -> Any:
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _choices(field: FieldInfo) -> list[str]:
    if bool in (field.annotation, *get_args(field.annotation)):
        return ["True", "False"]
    named = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return [as_text(value) for value in limits(field).choices or named]


def _stops(field: FieldInfo) -> list[float]:
    """Return a slider's round values. They span the useful range; typing reaches the rest."""
    kinds = {field.annotation, *get_args(field.annotation)}
    if not kinds & {int, float}:
        return []
    usual, allowed, whole = np.atleast_1d(_default(field) or 0), limits(field), int in kinds
    largest = np.abs(usual).max()
    reach = 10 * max(largest, 4) if whole else 4 * max(largest, 0.25)
    low = max(usual.min() - reach, -np.inf if allowed.low is None else allowed.low)
    high = min(max(usual.max(), low, 0) + reach, np.inf if allowed.high is None else allowed.high)
    steps = _counts(low, high) if whole and low >= 0 else _even_steps(low, high, whole)
    ends = [value for value in (low, high) if value in (allowed.low, allowed.high)]
    return sorted({float(value) + 0.0 for value in [*steps, *ends, *usual] if low <= value <= high})


def _counts(low: float, high: float) -> list[float]:
    """Return whole numbers of two significant digits, that grow by a steady ratio."""
    rough = np.round(np.geomspace(max(low, 1), max(high, 1), _STEPS))
    return [float(f"{value:.2g}") for value in rough]


def _even_steps(low: float, high: float, whole: bool) -> list[float]:
    """Return the multiples of 1, 2 or 5 times a power of ten."""
    rough = (high - low) / _STEPS or 1
    round_steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = max(round_steps[round_steps >= rough / 1.5].min(), 1 if whole else 0)
    return list(np.round(np.arange(np.ceil(low / step), high / step + 0.5) * step, 12))
