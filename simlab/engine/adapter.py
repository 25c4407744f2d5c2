"""Use an estimator that handles one data set at a time."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simlab import watching
from simlab.checks import SimlabError
from simlab.regression.estimate import NO_STANDARD_ERROR, Estimate


def each(
    estimator: Callable[..., Any],
    *data: ArrayLike,
    truth: ArrayLike | None = None,
    level: float = 0.95,
) -> Estimate:
    """Call `estimator` on each replication's part of `data`, arrays of shape (batch, ...).

    It returns a value, (value, se) or (value, se, df). An exception fails that replication only,
    and is counted as its cause. `simulate` runs a trial that uses this on processes.
    """
    arrays = [np.asarray(array) for array in data]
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
    found = np.tile([np.nan, np.nan, np.inf], (batch, 1))
    causes: dict[str, Any] = defaultdict(lambda: np.zeros(batch, bool))
    for i in range(batch):
        try:
            result = estimator(*(array[i].copy() for array in arrays))
        except MemoryError:  # the machine's fault, like the next, and not this replication's
            raise
        except ImportError as error:
            raise SimlabError(
                f"The estimator cannot import what it needs: {error}. Install it wherever the "
                "work runs, and import your own modules at the top of the file."
            ) from error
        except Exception as error:
            # Without its numbers, one fault has one name however many replications it strikes.
            message = re.sub(r"-?\d[\d.e+-]*", "#", str(error).partition("\n")[0])[:80]
            causes[f"{type(error).__name__}: {message}".rstrip(": ")][i] = True
            continue
        parts = _parts(result)
        found[i, : len(parts)] = parts
        if len(parts) == 1 and np.isfinite(parts[0]):
            causes[NO_STANDARD_ERROR][i] = True
    value, se, df = found.T
    return Estimate(value, se, truth, df, level, dict(causes))


def _parts(result: Any) -> list[float]:
    try:
        parts = [
            float(np.asarray(it).item())
            for it in (result if isinstance(result, tuple) else [result])
        ]
    except (TypeError, ValueError):
        parts = []
    if not 1 <= len(parts) <= 3:
        raise SimlabError(
            f"The estimator returned a {type(result).__name__}. Return one number, "
            "or a tuple of numbers: (value, se) or (value, se, df)."
        )
    return parts
