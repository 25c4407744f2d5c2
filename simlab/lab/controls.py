"""Describe an experiment to the page, from its own declaration."""

from typing import Any, Literal, get_args, get_origin

import numpy as np
from pydantic.fields import FieldInfo

from simlab.lesson.experiment import Experiment
from simlab.lesson.parameters import is_list, limits
from simlab.report import html
from simlab.report.digits import as_text

_STEPS = 40


def describe(experiment: Experiment) -> dict[str, Any]:
    return {
        "name": experiment.name,
        "topic": experiment.topic,
        "question": experiment.question,
        "background": html.prose(experiment.background),
        "exercises": html.join(html.prose(task.question, "li") for task in experiment.exercises),
        "controls": [_control(*each) for each in experiment.parameters.model_fields.items()],
    }


def _control(name: str, field: FieldInfo) -> dict[str, Any]:
    return {
        "name": name,
        "help": field.description or "",
        "default": "" if _default(field) is None else as_text(_default(field)),
        "list": is_list(field),
        "choices": _choices(field),
        "stops": _stops(field),
    }


def _default(field: FieldInfo) -> Any:
    return None if field.is_required() else field.get_default(call_default_factory=True)


def _choices(field: FieldInfo) -> list[str]:
    if bool in (field.annotation, *get_args(field.annotation)):
        return ["True", "False"]
    named = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return [as_text(it) for it in limits(field).choices or named]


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
    ends = [it for it in (low, high) if it in (allowed.low, allowed.high)]
    return sorted({float(it) + 0.0 for it in [*steps, *ends, *usual] if low <= it <= high})


def _counts(low: float, high: float) -> list[float]:
    """Return whole numbers of two significant digits, that grow by a steady ratio."""
    rough = np.round(np.geomspace(max(low, 1), max(high, 1), _STEPS))
    return [float(f"{it:.2g}") for it in rough]


def _even_steps(low: float, high: float, whole: bool) -> list[float]:
    """Return the multiples of 1, 2 or 5 times a power of ten."""
    rough = (high - low) / _STEPS or 1
    round_steps = 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
    step = max(round_steps[round_steps >= rough / 1.5].min(), 1 if whole else 0)
    return list(np.round(np.arange(np.ceil(low / step), high / step + 0.5) * step, 12))
