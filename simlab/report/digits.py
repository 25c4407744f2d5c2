"""Write numbers to as many digits as their context needs."""

import math
from typing import Any

from simlab.lesson.words import number


def figures(value: Any, digits: int = 4) -> str:
    """Write a number to so many significant digits, or a dash if it is undefined."""
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}"
    return f"{value:z.{max(0, digits - 1 - math.floor(math.log10(abs(value) or 1)))}f}"


def p_value(p: Any) -> str:
    return "–" if p is None or math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def interval(low: float | None, high: float | None, digits: int = 4) -> list[str]:
    """Write an interval's ends, with enough digits to show its width."""
    if low is not None and high is not None and 0 < high - low < math.inf:
        shared = math.log10(max(abs(low), abs(high)) / (high - low))
        digits = min(max(digits, math.ceil(shared) + 2), 15)
    return [figures(low, digits), figures(high, digits)]


def measurement(value: float | None, sd: float, digits: int = 4) -> str:
    """Write a value to so many digits of an SD, or in scientific notation if that is too long."""
    if value is None:
        return "–"
    text = number(value, max(0, digits - 1 - math.floor(math.log10(sd))))
    if len(text.lstrip("−")) <= 3 * digits:
        return text
    return f"{value:.{digits - 1}e}".replace("-", "−") if text.strip("0.") else "0"


def change(value: float, sd: float) -> str:
    text = measurement(value, sd, 3)
    return f"+{text}" if value > 0 and text.strip("0.") else text
