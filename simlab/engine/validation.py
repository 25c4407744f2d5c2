"""Take the numbers from a batch's outputs, refuse any that cannot be tallied, and compare them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.engine.estimate_tally import EstimateTally
from simlab.engine.outputs import Key
from simlab.engine.tallies import tally_for
from simlab.engine.tally import ValueTally
from simlab.generate.generator import Generator

Arrays = dict[Key, list[NDArray[Any]]]  # the numbers in each output, replications first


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
