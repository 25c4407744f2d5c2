"""Turn the forms in which users give data into one checked form."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simlab import watching
from simlab.checks import SimlabError, choose
from simlab.kernels.jit import Array
from simlab.kernels.memory import empty
from simlab.tracing.arrays import Traced, floats

Columns = ArrayLike | Sequence[ArrayLike] | Mapping[str, ArrayLike]

MAX_REGRESSORS = 1000
MAX_BATCH_CELLS = 2 * 10**7  # rows times columns, in each replication of a batch of designs

UNWEIGHTED = np.empty((1, 0))


class Problem(NamedTuple):
    """A regression with its batch axes flattened into one. A shared part has length 1 there."""

    y: Array  # (batch, n)
    x: Array  # (batch or 1, n, k)
    weights: Array  # (batch or 1, n), or UNWEIGHTED
    intercept: bool
    names: tuple[str, ...]  # of the coefficients
    shape: tuple[int, ...]  # of the batch as given; () for one data set
    shared: bool  # whether one design serves every replication
    residuals: bool  # whether to keep them
    factors: dict[bytes, Any] | None = None  # of this shared x, by weights, kept by the caller
    row_labels: Any = None  # the pandas index that the inputs came with


def read_problem(
    y: ArrayLike, x: Columns, intercept: bool, weights: ArrayLike | None, residuals: bool = True
) -> Problem:
    """Check the arguments of `ols`, and return them in one form."""
    response = numbers("y", y)
    if response.ndim == 0 or response.size == 0:
        raise SimlabError("y is empty or a single number. Give it the shape (n,) or (batch, n).")
    n = response.shape[-1]
    design, names = _design(x, response)
    names = ("intercept",) * bool(intercept) + names
    if not names:
        raise SimlabError("The model has no terms. Give a regressor or keep the intercept.")
    if n < len(names):
        raise SimlabError(
            f"Fitting {len(names)} coefficients takes at least as many rows, and there are {n}. "
            "Add rows or drop regressors."
        )
    mass = None if weights is None else _column("weights", weights, response)
    if mass is not None and (mass < 0).any():
        raise SimlabError("Some weights are negative. Weights are inverse variances, 0 or more.")

    varying = [design.shape[:-2]] + ([] if mass is None else [mass.shape[:-1]])
    shape = _batch_shape([response.shape[:-1], *varying])
    if 0 in shape:
        raise SimlabError(f"The batch has shape {shape}, and is empty. Give it a replication.")
    shared = not any(varying)
    if not shared and n * len(names) > MAX_BATCH_CELLS:
        raise SimlabError(
            f"Each design in a batch may have {MAX_BATCH_CELLS:,} cells, not {n * len(names):,}. "
            "Fit data sets this large one at a time."
        )
    if response.shape[:-1] != shape:
        response = np.broadcast_to(response, (*shape, n))
    frame_labels = getattr(x, "index", None) if hasattr(x, "iloc") else None
    problem = Problem(
        y=_flatten(response, shape, 1),
        x=_flatten(design, shape, 2),
        weights=UNWEIGHTED if mass is None else _flatten(mass, shape, 1),
        intercept=bool(intercept),
        names=names,
        shape=shape,
        shared=shared,
        residuals=residuals,
        row_labels=same_rows({"y": y, **_named_columns(x), "weights": weights}, frame_labels),
    )
    if (seen := watching.data_sets()) is not None:
        columns = {
            "y": problem.y[0],
            **dict(zip(names[problem.intercept :], problem.x[0].T, strict=True)),
        }
        columns |= {} if mass is None else {"weight": problem.weights[0]}
        seen.append({name: column.copy() for name, column in columns.items()})
    return problem


def read_columns(y: ArrayLike, **parts: Any) -> list[dict[str, Array]]:
    """Return each part's columns by name. Those that have none are numbered after their part."""
    named: list[dict[str, Array]] = []
    labels = same_rows({"y": y})
    for prefix, x in parts.items():
        labels = same_rows(_named_columns(x.iloc[:, 0] if hasattr(x, "columns") else x), labels)
        design, names = _design(x, np.atleast_1d(numbers("y", y)))
        if not (hasattr(x, "columns") or isinstance(x, Mapping)):
            names = tuple(prefix + name[1:] for name in names)
        if twice := set(names) & set[str]().union(*named):
            raise SimlabError(f"The column {min(twice)} is given twice. Give it once.")
        named.append(dict(zip(names, np.moveaxis(design, -1, 0), strict=True)))
    return named


def read_rows(x: Columns, names: tuple[str, ...]) -> Array:
    """Return new rows for a fit with these regressors, as (..., m, k)."""
    given: Any = x
    if (labels := _row_labels(x)) is not None and (len(names) > 1 or names[0] in labels):
        x = given = given.to_dict()  # one row of a data frame
    same_rows(_named_columns(x))
    if hasattr(x, "columns") or isinstance(x, Mapping):
        keys = {str(key): key for key in getattr(x, "columns", given)}
        x = [np.atleast_1d(given[keys[choose("column", name, keys)]]) for name in names]
    if isinstance(x, list | tuple) and any(getattr(each, "ndim", 0) for each in x):
        rows = np.stack(np.broadcast_arrays(*(numbers("x", each) for each in x)), -1)
    else:
        rows = numbers("x", x)
        if rows.ndim < 2:
            rows = rows.reshape(-1, 1) if len(names) == 1 else rows.reshape(1, -1)
    if rows.shape[-1] != len(names):
        raise SimlabError(
            f"The new x has shape {rows.shape}, and the fit has {len(names)} regressors. "
            f"Give it the shape (..., rows, {len(names)}), or pass a list of columns."
        )
    return rows


def same_rows(inputs: Mapping[str, Any], known: Any = None) -> Any:
    """Return the pandas index that the inputs share with the `known` one, or None if none has any.

    Rows are paired by position, so an index that says otherwise is refused.
    """
    first = "the other data"
    for name, values in inputs.items():
        if (labels := _row_labels(values)) is None:
            continue
        if known is None:
            first, known = name, labels
        elif not labels.equals(known):
            raise SimlabError(
                f"{name} and {first} have different pandas indexes, so their rows do not match. "
                "Put them in one order, as a.loc[b.index] does, or pair them by position with "
                ".to_numpy()."
            )
    return known


def _row_labels(values: Any) -> Any:
    return values.index if hasattr(values, "iloc") and values.ndim == 1 else None


def _named_columns(x: Any) -> Mapping[str, Any]:
    if isinstance(x, list | tuple):
        return {f"x[{j}]": column for j, column in enumerate(x) if hasattr(column, "iloc")}
    return {f"x[{key!r}]": x[key] for key in x} if isinstance(x, Mapping) else {"x": x}


def numbers(name: str, values: Any) -> Array:
    """Return an array of floats, with NaN for whatever is masked."""
    if type(values) in (np.ndarray, Traced) and values.dtype.kind in "biuf":
        return floats(values)
    try:
        listed = isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values))
        array = np.ma.stack(values) if listed else np.asanyarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError(array.dtype)
        return np.asarray(np.ma.filled(array.astype(float, copy=False), np.nan))
    except (TypeError, ValueError):
        raise SimlabError(
            f"{name} must be real numbers in rows of equal length. Code any text as 0/1 columns."
        ) from None


def _column(name: str, values: Any, y: Array) -> Array:
    column, n = numbers(name, values), y.shape[-1]
    if column.ndim == 0:
        return np.broadcast_to(column, (n,))
    if column.shape[-1] != n:
        raise SimlabError(
            f"{name} has shape {column.shape} and y has {y.shape}. The last axis counts the rows: "
            "make it the same length in both."
        )
    return column


def _design(x: Any, y: Array) -> tuple[Array, tuple[str, ...]]:
    """Return x with the shape (..., n, k), and its columns' names."""
    listed = isinstance(x, list | tuple)
    if hasattr(x, "columns") or isinstance(x, Mapping):
        keys = list(getattr(x, "columns", x))
        return _stack({str(key): x[key] for key in keys}, y), tuple(map(str, keys))
    if listed and any(isinstance(each, list | tuple) for each in x):
        raise SimlabError(
            "x is a list of lists, which could be rows or columns. Write np.array(x) for rows, "
            "or a dict or list of arrays for columns."
        )
    if listed and (not x or any(np.ndim(each) for each in x)):
        design = _stack({f"x{j + 1}": each for j, each in enumerate(x)}, y)
    else:
        design = _matrix(numbers("x", x), y)
    return design, tuple(f"x{j + 1}" for j in range(design.shape[-1]))


def _matrix(x: Array, y: Array) -> Array:
    if x.ndim == 1:
        return _column("x", x, y)[:, None]
    if x.shape == y.shape:
        raise SimlabError(
            f"x and y both have shape {x.shape}, which is ambiguous. Write [x] if x is one "
            "regressor for each replication, or list(x.T) if it is one design for them all."
        )
    if x.ndim == 0 or x.shape[-2] != y.shape[-1]:
        raise SimlabError(
            f"x has shape {x.shape} and y has {y.shape}. Give y the shape (..., n) and x the "
            "shape (..., n, k), or pass a list of columns, such as [x]."
        )
    _check_width(x.shape[-1])
    return x


def _stack(named: dict[str, Any], y: Array) -> Array:
    _check_width(len(named))
    columns = [_column(name, values, y) for name, values in named.items()]
    if len(columns) == 1:
        return columns[0][..., None]
    shape = _batch_shape([(), *(column.shape[:-1] for column in columns)])
    design = empty(math.prod(shape), y.shape[-1], len(columns), like=y if shape else 0)
    for j, column in enumerate(columns):
        design[..., j] = _flatten(column, shape, 1)
    return design.reshape(shape + design.shape[1:])


def _check_width(k: int) -> None:
    if k > MAX_REGRESSORS:
        raise SimlabError(f"The limit is {MAX_REGRESSORS:,} regressors, not {k:,}. Drop some.")


def _batch_shape(shapes: list[tuple[int, ...]]) -> tuple[int, ...]:
    if len(set(shapes) - {()}) < 2:
        return max(shapes)
    try:
        return np.broadcast_shapes(*shapes)
    except ValueError:
        sizes = " and ".join(str(shape) for shape in dict.fromkeys(shapes) if shape)
        raise SimlabError(
            f"The inputs hold batches of shapes {sizes}. Give each the same batch axes, or none."
        ) from None


def _flatten(array: Array, shape: tuple[int, ...], core: int) -> Array:
    """Join the batch axes. An array that has none gets one of length 1."""
    if array.ndim == core:
        return array[None]
    tail = array.shape[-core:]
    if array.shape[:-core] != shape:
        array = np.broadcast_to(array, shape + tail)
    return array.reshape(math.prod(shape), *tail)
