"""Try a trial on a few replications: refuse it if it is unsound, and size its batches."""

import hashlib
import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.outputs import Key, Trial
from simlab.engine.tallies import EstimateTally, ValueTally, tally_for
from simlab.generate.generator import Generator
from simlab.kernels.lanes import WIDTH
from simlab.watching import watching

# Values drawn for one batch. Fewer spend their time in Python; more fall out of the cache.
_STORED, _DRAWN = 500_000, 4_000_000
_LARGEST_BATCH = 50_016
_CHUNKS = [digit * 10**power for power in range(5) for digit in (1, 2, 5)] + [10**5]
_BATCHES_IN_A_CHUNK = 8
_MEMORY_VALUES = 2**25
_AUDIT_BATCH, _SLOW_BATCH = 47, 13


class Plan(NamedTuple):
    """How to run one condition. Nothing in it depends on the threads or the replications."""

    condition: dict[str, Any]
    seed: int
    batch: int
    chunk: int  # the most replications in one
    keys: tuple[Key, ...]
    all_measures: bool
    one_at_a_time: bool
    # A digest of the first results. It changes with the random streams, the machine's rounding,
    # and nearly anything that the trial reads, none of which its source would show.
    probe: str


def make_plans(
    trial: Trial,
    conditions: list[dict[str, Any]],
    seed: int,
    batch: int | None = None,
    all_measures: bool = False,
) -> list[Plan]:
    for names in {tuple(condition) for condition in conditions}:
        try:
            inspect.signature(trial).bind(None, **dict.fromkeys(names))
        except TypeError as error:
            raise SimlabError(
                f"The trial does not match the grid: {error}. "
                f"Define it as trial({', '.join(['rng', *map(str, names)])})."
            ) from None
    return [_plan(trial, condition, seed, batch, all_measures) for condition in conditions]


@np.errstate(invalid="ignore")
def _is_whole(values: NDArray[Any]) -> bool:
    return not (values % 1 > 0).any()


def _plan(
    trial: Trial, condition: dict[str, Any], seed: int, batch: int | None, all_measures: bool
) -> Plan:
    probe = Generator(seed, 2, start=1)
    with watching() as watch:
        few = _arrays(trial, probe, condition)
    batch = _batch_size(probe, batch or (_SLOW_BATCH if watch.one_at_a_time else None))

    # The smaller batch starts elsewhere too, which exposes a running sum over replications.
    size = min(max(_DRAWN // max(probe.drawn, 1), 3), max(batch, 3), _AUDIT_BATCH)
    whole = _arrays(trial, Generator(seed, size), condition)
    _compare(whole, few, start=1)
    # Events and counts differ only in replications near a threshold, so it takes more to see it.
    if size > 4 and any(_is_whole(parts[0]) for parts in few.values()):
        half = Generator(seed, size // 2, start=size // 2)
        _compare(whole, _arrays(trial, half, condition), half.start)
    chunk = max(size for size in _CHUNKS if size <= _BATCHES_IN_A_CHUNK * batch)
    seen = digest(
        repr((tuple(whole), batch, chunk, all_measures)),
        *(it.tobytes() for parts in whole.values() for it in parts),
    )
    return Plan(
        condition, seed, batch, chunk, tuple(whole), all_measures, watch.one_at_a_time, seen
    )


def digest(*parts: str | bytes) -> str:
    joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(joined).hexdigest()[:20]


def _batch_size(probe: Generator, wanted: int | None) -> int:
    stored, drawn = max(probe.stored, 1), max(probe.drawn, 1)
    if wanted and wanted < WIDTH:
        return wanted
    wanted = wanted or min(_STORED // stored, _DRAWN // drawn, _LARGEST_BATCH)
    # An odd number of tiles keeps successive rows from competing for the same cache sets.
    return max(1, min((wanted // WIDTH | 1) * WIDTH, _MEMORY_VALUES // drawn))


def _arrays(
    trial: Trial, rng: Generator, condition: dict[str, Any]
) -> dict[Key, list[NDArray[Any]]]:
    try:
        outputs = trial(rng, **condition)
    except (TypeError, AttributeError) as error:
        if not str(error).lstrip("'").startswith("Generator"):
            raise
        raise SimlabError(
            f"{error}. rng is not NumPy's generator: the sample size comes first and parameters "
            "are named, as in rng.normal(n, mean=0, sd=1). It also draws uniform, lognormal, "
            "exponential, student_t, chi_square and bernoulli."
        ) from error
    if not isinstance(outputs, Mapping) or not outputs:
        raise SimlabError(
            "A trial must return a dict of at least one result, such as {'slope': fit.coef[:, 1]}."
        )
    return {key: _checked(key, output, rng.batch) for key, output in outputs.items()}


def _checked(key: Any, output: Any, batch: int) -> list[NDArray[Any]]:
    tally = tally_for(output)
    pair = isinstance(key, tuple) and len(key) == 2 and all(isinstance(part, str) for part in key)
    if not isinstance(key, str) and (not pair or tally is EstimateTally):
        raise SimlabError(
            f"The trial returned the key {key!r}. Name each result with a string, or a plain "
            "array with a (method, measure) pair of strings."
        )
    arrays = tally.arrays(output)
    for array in arrays:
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
    return [array.astype(float) for array in arrays]


def _compare(
    whole: dict[Key, list[NDArray[Any]]], part: dict[Key, list[NDArray[Any]]], start: int
) -> None:
    check_keys(tuple(whole), part)
    for key, arrays in whole.items():
        for full, some in zip(arrays, part[key], strict=True):
            same = full[start : start + len(some)]
            if not (same.tobytes() == some.tobytes() or _close(same, some, full)):
                raise SimlabError(
                    f"The trial's result {key!r} changes with the batch that a replication is in. "
                    "Either it mixes replications (write x.mean(axis=-1, keepdims=True) and "
                    "np.cumsum(x, axis=-1), not x.mean() and np.cumsum(x)), or it takes random "
                    "numbers from elsewhere (draw from rng, not np.random)."
                )


def _close(a: NDArray[Any], b: NDArray[Any], population: NDArray[Any]) -> bool:
    finite = population[np.isfinite(population)]
    rounding = 1e-12 + (1e-6 * np.ptp(finite) if finite.size else 0)
    return a.shape == b.shape and np.allclose(a, b, rtol=1e-11, atol=rounding, equal_nan=True)


def check_keys(expected: tuple[Key, ...], outputs: Mapping[Key, Any]) -> None:
    if outputs.keys() != set(expected):
        raise SimlabError(
            f"The trial returned {list(expected)} for one batch and {list(outputs)} for another. "
            "Return the same keys every time, with NaN for a replication that failed."
        )
