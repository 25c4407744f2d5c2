"""Use an estimator that handles one data set at a time."""

import functools
import re
import threading
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab import watching
from simlab.checks import SimlabError
from simlab.engine.outputs import unmasked
from simlab.kernels.jit import Array
from simlab.regression.estimate import NO_STANDARD_ERROR, Estimate

_FIELDS = ("value", "se", "df", "low", "high")
_UNCONVERGED = "(?is).*(converge|separation|iterations|iteration limit)"  # in a warning's words
_ENOUGH_TO_TELL = 5  # replications, for three unnamed numbers to look like an interval
_filtering = threading.RLock()  # all threads share the warning filters


def each(
    estimator: Callable[..., Any],
    *data: ArrayLike,
    truth: ArrayLike | None = None,
    level: float = 0.95,
) -> Estimate:
    """Call an estimator on one replication's data after another.

    An exception, or a warning that the fit did not converge, fails that replication only, and is
    counted as its cause. A fault of the machine, such as a missing file or module, stops the run.
    `simulate` moves a long run of it to processes.

    Args:
        estimator: Returns a value, `(value, se)`, `(value, se, df)`, or a dict or named tuple
            with `value` and any of `se`, `df`, `low` and `high`.
        data: The estimator's arguments, each of shape (batch, ...).
        truth: What is estimated.
        level: Of the intervals.

    Returns:
        The batch's estimates, for a trial to return.

    Example:
        >>> each(np.median, [[1, 2, 9], [4, 5, 6]], truth=3).value
        array([2., 5.])
    """
    arrays = [np.asarray(unmasked(array)) for array in data]
    if len({array.shape[:1] for array in arrays}) != 1 or not arrays[0].ndim:
        raise SimlabError(
            "Every array given to each() needs the replications on its first axis. "
            "Bind a fixed design into the estimator, with functools.partial."
        )
    if watch := watching.current.get():
        watch.one_at_a_time = True
    if (seen := watching.data_sets()) is not None:
        seen.append({f"argument{j}": array[0].copy() for j, array in enumerate(arrays, 1)})

    batch = len(arrays[0])
    found = {name: np.full(batch, np.inf if name == "df" else np.nan) for name in _FIELDS}
    causes: dict[str, Any] = defaultdict(lambda: np.zeros(batch, bool))
    named = False
    with _noting_unconverged() as faults:
        for i in range(batch):
            try:
                result = estimator(*(array[i].copy() for array in arrays))
            except Exception as error:
                _stop_if_environmental(error)
                faults.append(error)
            if faults:
                causes[_cause(faults[-1])][i] = True
                faults.clear()
                continue
            numbers, named = _numbers(result)
            for name, number in numbers.items():
                found[name][i] = number
            if not numbers.keys() & {"se", "low"} and np.isfinite(numbers["value"]):
                causes[NO_STANDARD_ERROR][i] = True
    value, se, df, low, high = found.values()
    if not named:
        _refuse_intervals(value, se, df)
    if np.isnan(low).all():
        return Estimate(value, se, truth, df, level, dict(causes))
    implied = (high - low) / (2 * Estimate(value, se, df=df, level=level).critical)
    se = np.where(np.isnan(se), implied, se)
    return Estimate(value, se, truth, df, level, dict(causes), bounds=(low, high))


@contextmanager
def _noting_unconverged() -> Iterator[list[Exception]]:
    """Yield a list that takes the warnings of unconverged fits. Others are shown once."""
    noted: list[Exception] = []

    def note(message: Any, category: type[Warning], file: str, line: int, *_: Any) -> None:
        outdated = issubclass(category, DeprecationWarning | FutureWarning)
        if re.match(_UNCONVERGED, str(message)) and not outdated:
            noted.append(message)
        else:
            others[str(message), category, file, line] = None

    others: dict[tuple[Any, ...], None] = {}
    with _filtering, warnings.catch_warnings():
        warnings.filterwarnings("always", _UNCONVERGED)
        warnings.showwarning = note  # type: ignore[assignment]
        yield noted
    for warning in others:
        _show_once(*warning)


@functools.lru_cache(maxsize=256)
def _show_once(*warning: Any) -> None:
    warnings.showwarning(*warning)


def _stop_if_environmental(error: BaseException) -> None:
    """Raise a fault that is the machine's, and says nothing of the estimator."""
    if isinstance(error, MemoryError):
        raise error
    if isinstance(error, ImportError):
        raise SimlabError(
            f"The estimator cannot import what it needs: {error}. Install it wherever the "
            "work runs, and import your own modules at the top of the file."
        ) from error
    if isinstance(error, OSError):
        raise SimlabError(
            f"The estimator met a {type(error).__name__}: {error}. Put what it needs wherever "
            "the work runs, or read it at the top of the file, so that it travels with the work."
        ) from error
    if error.__cause__:
        _stop_if_environmental(error.__cause__)


def _cause(fault: Exception) -> str:
    """Name a fault without its numbers, so that it has one name however often it strikes."""
    message = re.sub(r"-?\d[\d.e+-]*", "#", str(fault).partition("\n")[0])[:80]
    return f"{type(fault).__name__}: {message}".rstrip(": ")


def _numbers(result: Any) -> tuple[dict[str, float], bool]:
    """Return an estimator's numbers by name, and whether it named them itself."""
    fields = getattr(result, "_fields", ())
    if "value" in fields or "pvalue" in fields:
        result = dict(zip(fields, result, strict=True))
    named = isinstance(result, Mapping)
    parts = result if isinstance(result, tuple) else (result,)
    given = result if named else dict(zip(_FIELDS, parts, strict=False))
    try:
        numbers = {name: float(np.asarray(unmasked(part)).item()) for name, part in given.items()}
    except (TypeError, ValueError):
        numbers = {}
    if (
        len(parts) > 3
        or not {"value"} <= numbers.keys() <= {*_FIELDS}
        or (("low" in numbers) != ("high" in numbers))
    ):
        what = f"the names {list(given)}" if named else f"a {type(result).__name__}"
        raise SimlabError(
            f"The estimator returned {what}. Return one number, (value, se), (value, se, df), "
            "or a dict with value and any of se, df, low and high."
        )
    return numbers, named


def _refuse_intervals(value: Array, se: Array, df: Array) -> None:
    """Refuse a tuple that cannot be (value, se, df), or that may as well be (value, low, high)."""
    value, se, df = (column[np.isfinite(value + se)] for column in (value, se, df))
    brackets = len(value) >= _ENOUGH_TO_TELL and ((se <= value) & (value <= df)).all()
    # Degrees of freedom are mostly constant, or whole where a standard error is not.
    if (se < 0).any() or (
        brackets and (df != df[0]).any() and ((df % 1).any() or not (se % 1).any())
    ):
        raise SimlabError(
            "The estimator's tuple is read as (value, se, df), but looks like an interval. Name "
            "its parts: return dict(value=b, low=low, high=high) or dict(value=b, se=se, df=df)."
        )
