"""Refuse a trial whose replications depend on the batch that they are computed in."""

import dis
import functools
import sys
from collections import Counter
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.mixing import Tracer, call_site
from simlab.engine.outputs import Key
from simlab.engine.trials import BoundTrial
from simlab.engine.validation import Arrays, first_difference, sample
from simlab.generate.generator import Generator

_REMEDY = (
    "Either it mixes replications (write x.std(axis=-1) and np.cumsum(x, axis=-1), not x.std() "
    "and np.cumsum(x)), or it takes random numbers from elsewhere (draw from rng, not np.random)."
)


def audit(trial: BoundTrial, seed: int, size: int, pair: Arrays) -> None:
    """Refuse a trial unless its first `size` replications are the same in other batches.

    `pair` holds replications 1 and 2 as a batch of their own. It is smaller and starts elsewhere,
    which exposes both a statistic of the whole batch and a running sum.
    """
    rng = Generator(seed, size)
    coarse = [key for key, parts in pair.items() if _is_coarse(parts[0])]
    if not coarse:
        whole = sample(trial, rng)
        differing = first_difference(whole, pair, start=1)
    else:
        # An event changes only near its threshold, which no replication here need be. So the
        # functions that the trial calls are watched too, for one that pools the replications.
        half = Generator(seed, size // 2, start=size // 2)
        larger, smaller = Tracer(trial, half.start), Tracer(trial, half.start)
        whole = sample(larger, rng)
        part = sample(smaller if larger.sites else trial, half)
        if call := larger.find_mixing(smaller):
            raise SimlabError(
                f"The trial's result {coarse[0]!r} changes with the batch that a replication is "
                f"in, and so does {call}. {_REMEDY}"
            )
        differing = first_difference(whole, pair, 1) or first_difference(whole, part, half.start)
    if differing is not None:
        _refuse_unless_redrawing(trial, seed, size, differing)


@functools.lru_cache(maxsize=64)
def assigns_outside(code: CodeType) -> bool:
    """Say whether some code assigns into a global or enclosing variable, as `frame["y"] = y` does.

    A change that is undone before the trial returns leaves no trace, yet other threads see it.
    """
    loads, stores = set(), set()
    for step in dis.get_instructions(code):
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        is_enclosing = step.opname == "LOAD_DEREF" and step.argval in code.co_freevars
        if step.opname == "LOAD_GLOBAL" or is_enclosing:
            loads.add(start)
        elif step.opname in ("STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR"):
            stores.add(start)
    return bool(loads & stores)


def _is_coarse(values: NDArray[Any]) -> bool:
    """Say whether a pair of replications looks like events, counts or clipped values."""
    with np.errstate(invalid="ignore"):
        return not (values % 1 > 0).all() or bool((values[0] == values[-1]).all())


def _refuse_unless_redrawing(trial: BoundTrial, seed: int, size: int, key: Key) -> None:
    """Pass a trial that differs only in how often a loop drew, which shifts the later streams."""
    batches = [(size, 0), (2, 1), (size // 2, size // 2)]
    streams: dict[object, int] = {}
    rngs = [_StreamsByLine(seed, batch, start, streams) for batch, start in batches]
    found = [sample(trial, rng) for rng in rngs]
    if len({rng.drawn for rng in rngs}) == 1:
        raise SimlabError(
            f"The trial's result {key!r} changes with the batch that a replication is in. {_REMEDY}"
        )
    for rng, part in zip(rngs[1:], found[1:], strict=True):
        if first_difference(found[0], part, rng.start) is not None:
            raise SimlabError(
                f"The trial's result {key!r} changes with the batch that a replication is in, as "
                "does the number of times that it draws. Each call of rng draws for the whole "
                "batch, so draw before the loop: x = rng.normal(n), and then x[i] inside it."
            )


class _StreamsByLine(Generator):
    """Gives each line of a trial its own streams, whatever the lines before it drew."""

    def __init__(self, seed: int, batch: int, start: int, streams: dict[object, int]) -> None:
        super().__init__(seed, batch, start=start)
        self._streams, self._visits = streams, Counter[object]()

    def next_key(self, numbers: int) -> NDArray[np.uint64]:
        site = call_site(sys._getframe())
        self._visits[site] += 1
        self.drawn += numbers
        stream = self._streams.setdefault((site, self._visits[site]), len(self._streams))
        return Generator(self.seed ^ stream).next_key(numbers)
