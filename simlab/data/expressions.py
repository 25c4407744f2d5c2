"""Work out a formula's variables by walking their trees. Only what is listed here exists.

Among numbers, NaN is missing, which drops a row, and infinity is undefined, which is refused.
"""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from simlab.checks import SimlabError, choose, whole
from simlab.data import cells, dates
from simlab.data.syntax import DOT, Call, Name, Node, write
from simlab.data.table import Column
from simlab.kernels.jit import Array

CONSTANTS = {"pi": np.pi}
FACTORS = ("C", "factor", "as.factor", "relevel")
SHIFTS = ("lag", "diff")
_IDENTITIES = ("I", "(", "offset", "as.Date")
_LOGICAL: dict[str, Callable[..., Any]] = {
    "<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal,
    "!=": np.not_equal, "&": np.logical_and, "|": np.logical_or, "!": np.logical_not,
}  # fmt: skip
_OPERATORS: dict[str, Callable[..., Any]] = _LOGICAL | {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power, "%%": np.mod,
    "%/%": np.floor_divide,
}  # fmt: skip


def _scale(learnt: dict[str, Any], x: Array, center: bool = True, scale: bool = True) -> Any:
    if np.ndim(center) or np.ndim(scale) or {center, scale} - {0, 1}:
        raise SimlabError("scale() takes TRUE or FALSE. For other values, write I((x - 5) / 2).")
    if not learnt:
        known = pd.Series(x[np.isfinite(x)])
        learnt["mean"] = known.mean() if center else 0
        squares = np.sum((known - learnt["mean"]) ** 2) if scale else 0
        learnt["spread"] = np.sqrt(squares / max(len(known) - 1, 1)) or 1
    return (x - learnt["mean"]) / learnt["spread"]


def _poly(learnt: dict[str, Any], x: Array, degree: int = 1, raw: bool = False) -> Any:
    from formulaic.transforms import poly

    degree = whole("The degree of poly", degree, 1, 20)
    if whole("raw", raw, 0, 1):
        return x[:, None] ** np.arange(1, degree + 1)
    if not learnt and len(pd.unique(x[np.isfinite(x)])) <= degree:
        raise SimlabError(f"poly of degree {degree} needs more distinct values. Lower it.")
    x = _scale(learnt, np.where(np.isinf(x), np.nan, x))  # so that no power overflows
    return np.asarray(poly(x, degree, _state=learnt))


def _summary(statistic: str) -> Callable[..., Any]:
    return lambda learnt, x: learnt.setdefault("value", pd.Series(x).agg(statistic))


def _each(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda learnt, x: function(x)


# Each takes what it has learnt from the first data, and then its arguments, by R's names.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": lambda learnt, x, base=np.e: np.log(x) / np.log(base),
    "ln": _each(np.log), "log2": _each(np.log2), "log10": _each(np.log10), "log1p": _each(np.log1p),
    "exp": _each(np.exp), "sqrt": _each(np.sqrt), "abs": _each(np.abs), "sign": _each(np.sign),
    "sin": _each(np.sin), "cos": _each(np.cos), "floor": _each(np.floor), "ceiling": _each(np.ceil),
    "as.numeric": _each(np.positive),
    "pmin": lambda learnt, x, y: np.minimum(x, y),
    "pmax": lambda learnt, x, y: np.maximum(x, y),
    "mean": _summary("mean"), "median": _summary("median"), "sd": _summary("std"),
    "center": lambda learnt, x: _scale(learnt, x, scale=False), "scale": _scale, "poly": _poly,
}  # fmt: skip
_NAMES = (*_FUNCTIONS, "ifelse", "I", "offset", "as.Date", *FACTORS, *SHIFTS)


class Evaluator:
    """Learns from the first data, such as their mean, and applies that to later data.

    Attributes:
        logical: The names of the columns that hold TRUE and FALSE.
    """

    def __init__(self) -> None:
        self.logical: set[str] = set()
        self._learnt: dict[Node, dict[str, Any]] = {}

    @np.errstate(all="ignore")  # the caller names the rows of anything undefined
    def __call__(self, node: Node, columns: Mapping[str, Column]) -> Any:
        """Return numbers or labels. `columns` has each of the node's `inputs`, by its text."""
        match node:
            case Name(name):
                return columns[name]
            case Call(constant, ()) if constant in CONSTANTS:
                return CONSTANTS[constant]
            case Call(function) if function in SHIFTS:
                return columns[write(node)]
            case Call(function, (inside,), ()) if function in _IDENTITIES:
                return self(inside, columns)
            case Call("+" | "-" as sign, (operand,)):
                return self(Call(sign, (0, operand)), columns)
            case Call("%in%", (left, Call("c", (_, *_) as wanted, ()))):
                found = [self(Call("==", (left, each)), columns) for each in wanted]
                return np.nan_to_num(np.max(found, axis=0), posinf=np.inf)  # never missing in R
            case Call("==" | "!=" as sign, operands) if isinstance(
                labels := self(operands[0], columns), pd.Categorical
            ):
                same = self._matches(node, labels, self(operands[1], columns))
                return same if sign == "==" else 1 - same
            case Call(sign, operands) if sign in _OPERATORS:
                values = [self._numbers(operand, columns) for operand in operands]
                result = _marked(_OPERATORS[sign](*values), values)
                if sign in ("&", "|"):  # one side can settle these, whatever the other is
                    settled = [
                        np.isfinite(side) & ((side != 0) == (sign == "|")) for side in values
                    ]
                    return np.where(settled[0] | settled[1], float(sign == "|"), result)
                return result
            case Call() if node != DOT and node.function not in (":", "%in%", "~", "c"):
                return self._call(node, choose("function", node.function, _NAMES), columns)
            case Call():
                raise SimlabError(
                    "The formula mixes a term's signs (. : %in%) with arithmetic. Write a product "
                    "as I(a * b), and a choice of labels as I(g %in% c('a', 'b'))."
                )
        return node if isinstance(node, str) else np.float64(node)

    def is_logical(self, node: Node) -> bool:
        """Say whether R would hold this as TRUE and FALSE, and so code it as a factor."""
        match node:
            case Name(name):
                return name in self.logical
            case Call(function, (inside, *_)) if function in (*_IDENTITIES, "lag"):
                return self.is_logical(inside)
            case Call("ifelse", (_, *branches)):
                return all(map(self.is_logical, branches))
            case Call(function):
                return function in (*_LOGICAL, "%in%")
        return isinstance(node, bool)

    def labels(self, node: Node, value: Any) -> pd.Categorical:
        """Return a node's value as labels."""
        if isinstance(value, pd.Categorical):
            return value
        if np.ndim(value) != 1 or np.isinf(value).any():
            raise SimlabError(f"{write(node)} gives no label to some row. Use it as it is.")
        if self.is_logical(node):
            codes = np.nan_to_num(value, nan=-1).astype(np.int8)
            return pd.Categorical.from_codes(codes, pd.Index(["FALSE", "TRUE"], dtype=object))
        return pd.Categorical(value).rename_categories(cells.label)

    def _call(self, node: Call, name: str, columns: Mapping[str, Column]) -> Any:
        learnt = self._learnt.setdefault(node, {})
        if name in FACTORS:
            x, reference = arguments(node, lambda x, ref=None: (x, ref))
            return _relevel(learnt, self.labels(x, self(x, columns)), reference, name == "relevel")
        if name == "ifelse":
            parts = arguments(node, lambda test, yes, no: (test, yes, no))
            test, yes, no = (self._numbers(part, columns) for part in parts)
            return _marked(np.where(test, yes, no), [test], keep=True)
        if name not in _FUNCTIONS:
            return self(Call(name, arguments(node, lambda x: (x,))), columns)
        values = [self._numbers(argument, columns) for argument in node.arguments]
        options = [(key, self._numbers(value, columns)) for key, value in node.options]
        if name in ("center", "scale", "poly") and not (values and np.ndim(values[0])):
            raise SimlabError(f"{name}() takes a column first, as in {name}(x).")
        call = Call(name, tuple(values), tuple(options))
        result = arguments(call, functools.partial(_FUNCTIONS[name], learnt))
        return _marked(result, [*values, *dict(options).values()]) if np.ndim(result) else result

    def _matches(self, node: Call, labels: pd.Categorical, other: Any) -> Array:
        if np.ndim(other):
            other = self.labels(node.arguments[1], other)
        elif not (learnt := self._learnt.setdefault(node, {})):
            other = learnt["level"] = choose("level", cells.label(other), labels.categories)
        else:
            other = learnt["level"]
        same = labels == other if isinstance(other, str) else np.array(labels) == np.array(other)
        return np.where(pd.isna(labels) | pd.isna(other), np.nan, same)

    def _numbers(self, node: Node, columns: Mapping[str, Column]) -> Any:
        value = self(node, columns)
        if isinstance(value, pd.Categorical):
            raise SimlabError(
                f"The formula does arithmetic on labels such as {value.categories[0]!r}. Use them "
                "as a term of their own, or compare them, as in I(g == 'a')."
            )
        if isinstance(value, str):
            return dates.day(value)
        if np.ndim(value) > 1:
            raise SimlabError("poly() makes several columns, so it must be a term of its own.")
        return value


def inputs(node: Node, within: str = "") -> Iterator[tuple[Name | Call, str]]:
    """Yield the columns, lags and differences that a node uses, each with the function round it."""
    if isinstance(node, Name) or (isinstance(node, Call) and node.function in SHIFTS):
        yield node, within
    elif isinstance(node, Call):
        for part in *node.arguments, *dict(node.options).values():
            yield from inputs(part, node.function)


def arguments(call: Call, function: Callable[..., Any]) -> Any:
    """Pass a call's arguments to `function`, or say how to write them."""
    signature = inspect.signature(function)
    try:
        signature.bind(*call.arguments, **dict(call.options))
    except TypeError:
        wanted = signature.parameters.items()
        shown = [key if each.default is each.empty else f"{key}=..." for key, each in wanted]
        raise SimlabError(f"Write {call.function}({', '.join(shown)}).") from None
    return function(*call.arguments, **dict(call.options))


def _relevel(
    learnt: dict[str, Any], labels: pd.Categorical, reference: Node | None, by_position: bool
) -> pd.Categorical:
    if reference is None or learnt:  # later data take the first data's levels anyway
        return labels
    if isinstance(reference, Name | Call):
        raise SimlabError("Put the baseline in quotes, as in ref='b'.")
    levels = labels.categories
    if by_position and isinstance(reference, int) and 1 <= reference <= len(levels):
        reference = levels[reference - 1]
    learnt["first"] = first = choose("level", cells.label(reference), levels)
    return labels.reorder_categories([first, *levels.drop(first)])


def _marked(result: Any, operands: list[Any], keep: bool = False) -> Any:
    """Make a result missing where an operand is, and undefined where it or an operand is."""
    result = np.asarray(result, float).T
    if not (keep or np.isfinite(result).all()):
        result = np.where(np.isfinite(result), result, np.inf)
    for is_marked, mark in (np.isinf, np.inf), (np.isnan, np.nan):
        for operand in operands:
            if (marked := is_marked(operand)).any():
                result = np.where(marked, mark, result)
    return result.T[()]
