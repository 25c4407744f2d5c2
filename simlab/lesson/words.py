"""Numbers as they are written in titles and takeaways."""

import math


def number(value: float, decimals: int = 2) -> str:
    """Write 1,234.50 or −0.25, with a true minus sign and never "-0.00"."""
    if not math.isfinite(value):
        return "undefined"
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float, decimals: int = 0) -> str:
    """Write a share as a percentage."""
    return f"{number(100 * share, decimals)}%" if math.isfinite(share) else "undefined"
