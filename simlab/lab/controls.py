"""Describe an experiment to the page, from its own declaration."""

from typing import Any, get_args

import numpy as np
from pydantic.fields import FieldInfo

from simlab.lesson.experiment import Experiment
from simlab.lesson.parameters import as_text, is_list, limits
from simlab.pages import html

_STEPS = 40


def describe(experiment: Experiment) -> dict[str, Any]:
    return {
        "name": experiment.name,
        "topic": experiment.topic,
        "question": experiment.question,
        "background": html.prose(experiment.background),
        "exercises": html.join(html.prose(text, "li") for text in experiment.exercises),
        "controls": [_control(*each) for each in experiment.parameters.model_fields.items()],
    }


def _control(name: str, field: FieldInfo) -> dict[str, Any]:
    return {
        "name": name,
        "help": field.description or "",
        "default": "" if field.default is None else as_text(field.default),
        "list": is_list(field),
        "choices": list(limits(field).choices) or ["True", "False"] * (field.annotation is bool),
        "stops": _stops(field),
    }


def _stops(field: FieldInfo) -> list[float]:
    """Return a slider's round values. They span the useful range; typing reaches the rest."""
    kinds = {field.annotation, *get_args(field.annotation)}
    if not kinds & {int, float}:
        return []
    usual = np.atleast_1d(0 if field.default is None else field.default)
    allowed, size = limits(field), max(np.abs(usual).max(), 4 if int in kinds else 0.25)
    reach = (10 if int in kinds else 4) * size
    low = max(usual.min() - reach, -np.inf if allowed.low is None else allowed.low)
    high = min(max(usual.max(), 0) + reach, np.inf if allowed.high is None else allowed.high)
    if int in kinds and low >= 0:
        steps = [
            float(f"{it:.2g}") for it in np.round(np.geomspace(max(low, 1), max(high, 1), _STEPS))
        ]
    else:
        rough = (high - low) / _STEPS or 1
        step = min(
            it
            for it in 10 ** np.floor(np.log10(rough)) * np.array([1, 2, 5, 10])
            if it >= rough / 1.5
        )
        step = max(step, int in kinds)
        steps = np.round(np.arange(np.ceil(low / step), high / step + 0.5) * step, 12).tolist()
    ends = [it for it in (low, high) if it in (allowed.low, allowed.high)]
    return sorted({float(it) + 0.0 for it in [*steps, *ends, *usual] if low <= it <= high})
