"""Order labels, find slips in them, and tell them from numbers that were spoilt."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from simlab.checks import SimlabError
from simlab.data import cells

_FEW = 8  # more distinct dates or quantities than this are not meant as labels
_GENOTYPE = re.compile(r"((\w)[/|]?\2)+")  # such as Aa or AaBb, whose case is their meaning


def natural_order(label: str) -> tuple[float, str, str]:
    """A sort key that puts numbers first, by value, and then words in alphabetical order."""
    value = cells.number(label, ".")
    return math.inf if value is None else value, label.casefold(), label


def slips_of_case(counts: Counter[str]) -> dict[str, str]:
    """Map each stray spelling to the usual one, as east to East, unless several are common."""
    spellings, meant = defaultdict[str, list[str]](list), dict[str, str]()
    for label, _ in counts.most_common():
        spellings[label.casefold()].append(label)
    for folded, (usual, *rare) in spellings.items():
        if rare and not _GENOTYPE.fullmatch(folded):
            few = min(max(2, counts[usual] / 8), (counts[usual] + 1) / 3)
            meant |= dict.fromkeys(rare if counts[rare[0]] <= few else [], usual)
    return meant


def check_labels(name: str, texts: Sequence[Any], row: int, numbers_per_text: float) -> None:
    """Refuse text that is likelier to be spoilt numbers, dates or durations than labels.

    Args:
        name: The column's name.
        texts: Its distinct cells that are not numbers, the first of which is in `row`.
        row: A row's number.
        numbers_per_text: How many of its cells are numbers, for each that is text.
    """
    written = [cells.tidy(text) for text in texts[:100]]
    first = f"row {row} holds {written[0][:40]!r}"
    remedy = f"or write C(`{name}`) if the values are categories"
    many, units = len(written) > _FEW, {*map(cells.unit, written)}
    timed = [
        text for text in written if cells.DATE.fullmatch(text) or cells.DURATION.fullmatch(text)
    ]
    if (many and len(timed) >= 0.8 * len(written)) or any(map(cells.seconds, texts)):
        raise SimlabError(
            f"Column {name!r} holds dates or durations that cannot all be read: {first}. Write "
            f"every date as 2024-01-31 and durations as numbers, {remedy}."
        )
    if numbers_per_text >= 1 and cells.key(written[0]) == cells.key(name):
        raise SimlabError(
            f"Row {row} repeats the header. If another table starts there, put a blank row above "
            "it. If the same one goes on, delete that row."
        )
    # 5 kg, 7 kg and <0.5 are quantities, unlike 1st and 2nd.
    quantities = None not in units and (numbers_per_text > 0 or many or len(units) == 1)
    if quantities or numbers_per_text >= 0.25:
        flags = sorted({repr(unit[1].strip()) for unit in units if unit and unit[1].strip(" )-")})
        mend = f"Remove the flags or units after its numbers ({', '.join(flags[:8])})"
        raise SimlabError(
            f"Column {name!r} looks numeric, but {first}. {mend if flags else 'Mend that cell'}, "
            f"declare a code for missing with --na, {remedy}."
        )
