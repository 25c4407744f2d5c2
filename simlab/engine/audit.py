"""Refuse a trial whose replications depend on the batch that they are computed in."""

import dis
import functools
import sys
from collections import Counter
from collections.abc import Callable, Mapping
from types import CodeType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.mixing import Tracer, call_site
from simlab.engine.outputs import Key
from simlab.engine.tallies import EstimateTally, ValueTally, tally_for
from simlab.engine.trials import BoundTrial
from simlab.generate.generator import Generator

Arrays = dict[Key, list[NDArray[Any]]]  # the numbers in each output, replications first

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


def sample(trial: Callable[[Generator], Mapping[Key, Any]], rng: Generator) -> Arrays:
    """Run a batch and return its numbers."""
    try:
        outputs = trial(rng)
    except (TypeError, AttributeError) as error:
        if not str(error).lstrip("'").startswith("Generator"):
            raise
        raise SimlabError(
            f"{error}. rng is not NumPy's generator: the sample size comes first and parameters "
            "are named, as in rng.normal(n, mean=0, sd=1). It also draws uniform, lognormal, "
            "exponential, student_t, chi_square and bernoulli."
        ) from error
    return arrays(outputs, rng.batch)


def arrays(outputs: Mapping[Key, Any], batch: int) -> Arrays:
    """Return the numbers in a batch's outputs, refusing anything that cannot be tallied."""
    return {key: _checked(key, output, batch) for key, output in outputs.items()}


def _checked(key: Any, output: Any, batch: int) -> list[NDArray[Any]]:
    tally = tally_for(output)
    pair = isinstance(key, tuple) and len(key) == 2 and all(isinstance(part, str) for part in key)
    if not isinstance(key, str) and (not pair or tally is EstimateTally):
        raise SimlabError(
            f"The trial returned the key {key!r}. Name each result with a string, or a plain "
            "array with a (method, measure) pair of strings."
        )
    parts = tally.arrays(output)
    for array in parts:
        if array.dtype.kind not in "biuf":
            raise SimlabError(
                f"The trial's result {key!r} is a {type(output).__name__} of no real numbers. "
                "Return an array, an Estimate, a Histogram or a Keep."
            )
        shape = array.shape if tally in (ValueTally, EstimateTally) else array.shape[:1]
        if shape != (batch,):
            raise SimlabError(
                f"The trial's result {key!r} has shape {array.shape} in a batch of {batch}. Give "
                "one value for each replication: reduce with axis=-1, as in x.mean(axis=-1)."
            )
    return [array.astype(float) for array in parts]


def first_difference(whole: Arrays, part: Arrays, start: int) -> Key | None:
    """Return an output in which `part` differs, beyond rounding, from `whole` from `start` on."""
    check_keys(tuple(whole), part)
    for key in whole:
        for full, some in zip(whole[key], part[key], strict=True):
            same = full[start : start + len(some)]
            if not (same.tobytes() == some.tobytes() or _close(same, some, full)):
                return key
    return None


def _close(a: NDArray[Any], b: NDArray[Any], population: NDArray[Any]) -> bool:
    finite = population[np.isfinite(population)]
    rounding = 1e-12 + (1e-6 * np.ptp(finite) if finite.size else 0)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-11, atol=rounding, equal_nan=True)


def check_keys(expected: tuple[Key, ...], outputs: Mapping[Key, Any]) -> None:
    """Refuse a batch whose outputs are not named as expected."""
    if outputs.keys() != set(expected):
        raise SimlabError(
            f"The trial returned {list(expected)} for one batch and {list(outputs)} for another. "
            "Return the same keys every time, with NaN for a replication that failed."
        )
