"""Write numbers to as many digits as their context needs."""

import math
from typing import Any


def number(value: float, decimals: int | str = 2) -> str:
    """Write 1,234.50 or −0.25, with a true minus sign and never "-0.00".

    In place of a count of decimals, give a format such as "g", "+.1f" or "#.3g".

    Returns "undefined" for a `value` that is not finite.

    Example:
        >>> number(-1234.5), number(3, "+.1f")
        ('−1,234.50', '+3.0')
    """
    if not math.isfinite(value):
        return "undefined"
    pattern = decimals if isinstance(decimals, str) else f",.{decimals}f"
    sign = "+" * pattern.startswith("+")
    return format(float(value), f"{sign}z{pattern.removeprefix(sign)}").replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """Return a share as a percentage, to so many `decimals`.

    Example:
        >>> percent(0.951, decimals=1)
        '95.1%'
    """
    return f"{number(100 * share, decimals)}%" if math.isfinite(share) else "undefined"


def count(n: int, one: str, many: str = "") -> str:
    """Write "1 year" or "1,000 years". Give `many` for a plural that does not just add an s.

    Returns the count `n` and its noun, whose singular is `one`.

    Example:
        >>> count(1200, "child", "children")
        '1,200 children'
    """
    return f"{n:,} {one if n == 1 else many or one + 's'}"


def as_text(value: Any) -> str:
    """Write a value as it is typed on the command line, with no loss of digits."""
    if isinstance(value, tuple | list):
        return ",".join(map(as_text, value))
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def brief(value: Any) -> str:
    """Write a value for reading, not for typing back."""
    if isinstance(value, tuple | list):
        return ",".join(map(brief, value))
    return as_text(float(f"{value:.6g}") if isinstance(value, float) else value)


def decimals_for(size: float, digits: int) -> int:
    """Return the decimals that show so many significant digits of `size`, such as an MCSE."""
    return max(0, digits - 1 - math.floor(math.log10(size)))


def mcse_format(value: float, mcse: float | None, least: int = 0) -> str:
    """Return the format that shows a value down to its MCSE's first digit, or `least` decimals."""
    decimals = decimals_for(mcse, 1) if mcse and _is_real(mcse, value) else 0
    return "z.3e" if abs(value) > 1e9 or decimals > 8 else f"z.{max(decimals, least)}f"


def with_mcse(value: float, mcse: float | None) -> str:
    """Write a value with its MCSE in brackets, as in "0.945 (0.002)"."""
    if not (mcse and _is_real(mcse, value)):
        return f"{value:z.4g}"
    pattern = mcse_format(value, mcse)
    return f"{value:{pattern}} ({mcse:{pattern.replace('3e', '0e')}})"


def _is_real(mcse: float, value: float) -> bool:
    return mcse > 1e-9 * abs(value) + 1e-14  # anything less is rounding


def significant(value: Any, digits: int = 4) -> str:
    """Write a number to so many significant digits, or a dash if it is undefined."""
    if value is None or not math.isfinite(value):
        return "–"
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.{digits - 1}e}"
    return f"{value:z.{decimals_for(abs(value) or 1, digits)}f}"


def p_value(p: Any) -> str:
    return "–" if p is None or math.isnan(p) else "<0.0001" if p < 1e-4 else f"{p:.4f}"


def interval(low: float | None, high: float | None, digits: int = 4) -> list[str]:
    """Write an interval's ends, with enough digits to show its width."""
    if low is not None and high is not None and 0 < high - low < math.inf:
        shared = math.log10(max(abs(low), abs(high)) / (high - low))
        digits = min(max(digits, math.ceil(shared) + 2), 15)
    return [significant(low, digits), significant(high, digits)]


def measurement(value: float | None, sd: float, digits: int = 4) -> str:
    """Write a value to so many digits of an SD, or in scientific notation if that is too long."""
    if value is None:
        return "–"
    text = number(value, decimals_for(sd, digits))
    if len(text.lstrip("−")) <= 3 * digits:
        return text
    return f"{value:.{digits - 1}e}".replace("-", "−") if text.strip("0.") else "0"


def change(value: float, sd: float) -> str:
    text = measurement(value, sd, 3)
    return f"+{text}" if value > 0 and text.strip("0.") else text
