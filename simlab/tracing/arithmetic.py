"""NumPy's arithmetic on traced arrays, in terms of the machine's operations and of each other."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from simlab.kernels import machine
from simlab.tracing.arrays import (
    FLAG,
    FLOAT,
    FUNCTIONS,
    Traced,
    cells_of,
    implements,
    result_type,
    tape_of,
)
from simlab.tracing.tape import Untraceable

_SHORT_POWERS = range(-16, 17)  # in halves; these are products and a root


def _apply(operation: int, dtype: Any, *operands: Any) -> Any:
    """Apply an operation. Without a `dtype`, the result has that of the operands."""
    tape = tape_of(*operands)
    cells = tape.apply(operation, *map(cells_of, operands))
    return Traced(tape, cells, result_type(*operands) if dtype is None else dtype)


_multiply_add = partial(_apply, machine.MULTIPLY_ADD)


def _real(operation: int, a: Any) -> Any:
    return _apply(operation, np.result_type(a.dtype, np.float16), a)


def as_flags(a: Any) -> Any:
    """Return whether each value is other than 0."""
    return a if result_type(a) == FLAG else np.not_equal(a, 0)


def _on_flags(logical: Callable[..., Any], *operands: Any) -> Any:
    if result_type(*operands) != FLAG:
        raise Untraceable("it works on the bits of whole numbers")
    return logical(*operands)


@implements
def _add(a: Any, b: Any) -> Any:
    dtype = result_type(a, b)
    return a | b if dtype == FLAG else _multiply_add(dtype, a, 1, b)


@implements
def _power(a: Any, b: Any) -> Any:
    dtype, constant = result_type(a, b, 1), np.isscalar(b)
    if constant and 2 * float(b) in _SHORT_POWERS:
        a, (whole, half) = a.astype(dtype), divmod(abs(float(b)), 1)
        first, *rest = [a] * int(whole) + ([np.sqrt(a)] if half else []) or [np.ones_like(a)]
        product = math.prod(rest, start=first)
        return 1 / product if float(b) < 0 else product
    if dtype != FLOAT or np.less(a, 0).any() or (constant and not math.isfinite(float(b))):
        raise Untraceable("it raises whole or negative numbers to a power")
    exponent = b * np.log(np.multiply(a, 1.0))
    return np.exp(exponent if constant else np.where((a == 1) | (b == 0), 0.0, exponent))


@implements
def _astype(a: Any, dtype: Any, order: str = "K", copy: bool = True) -> Traced:
    if dtype == FLAG:
        a = as_flags(a)
    elif dtype != FLOAT and a.dtype == FLOAT:
        (abs(a) < 2**53).all()  # or else NumPy has the batch
        a = np.where(a < 0, np.ceil(a), np.floor(a))
    return Traced(a.tape, a.cells.copy("K") if copy else a.cells, dtype)


@implements
def _clip(a: Any, low: Any = None, high: Any = None) -> Any:
    a = a.copy() if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


FUNCTIONS.update(
    multiply=lambda a, b: _multiply_add(result_type(a, b), a, b, -0.0),
    subtract=lambda a, b: _multiply_add(result_type(a, b), b, -1, a),
    divide=partial(_apply, machine.DIVIDE, FLOAT),
    maximum=partial(_apply, machine.MAXIMUM, None),
    minimum=partial(_apply, machine.MINIMUM, None),
    absolute=partial(_apply, machine.ABSOLUTE, None),
    floor=partial(_apply, machine.FLOOR, None),
    sqrt=partial(_real, machine.SQRT),
    exp=partial(_real, machine.EXP),
    log=partial(_real, machine.LOG),
    less=partial(_apply, machine.LESS, FLAG),
    less_equal=partial(_apply, machine.LESS_EQUAL, FLAG),
    where=lambda flags, a, b: _apply(machine.WHERE, result_type(a, b), as_flags(flags), a, b),
    negative=lambda a: a * -1,
    square=lambda a: a * a,
    ceil=lambda a: a.copy() if a.dtype == FLAG else -np.floor(-a),
    expit=lambda a: 1 / (1 + np.exp(-a)),
    greater=lambda a, b: np.less(b, a),
    greater_equal=lambda a, b: np.less_equal(b, a),
    equal=lambda a, b: np.less_equal(a, b) & np.less_equal(b, a),
    not_equal=lambda a, b: ~np.equal(a, b),
    isnan=lambda a: ~np.less_equal(a, a),
    isfinite=lambda a: abs(a) < np.inf,
    nan_to_num=lambda a: np.where(np.isnan(a), 0, a.clip(np.finfo(float).min, np.finfo(float).max)),
    logical_not=lambda a: _multiply_add(FLAG, as_flags(a), -1, 1),
    logical_and=lambda a, b: np.multiply(as_flags(a), as_flags(b)),
    logical_or=lambda a, b: np.maximum(as_flags(a), as_flags(b)),
    invert=partial(_on_flags, np.logical_not),
    bitwise_and=partial(_on_flags, np.logical_and),
    bitwise_or=partial(_on_flags, np.logical_or),
)
