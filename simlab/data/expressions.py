"""Work out a formula's factors by walking their syntax trees. Only what is listed here exists."""

import ast
import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from simlab.checks import SimlabError, between, choose, whole
from simlab.data import cells
from simlab.kernels.jit import Array

MAX_DEPTH = 100
CATEGORICAL = ("C", "factor")
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": np.positive, "log": np.log, "ln": np.log, "log2": np.log2, "log10": np.log10,
    "log1p": np.log1p, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs, "sin": np.sin, "cos": np.cos,
}  # fmt: skip
_NAMES = (*_FUNCTIONS, "center", "scale", "poly", *CATEGORICAL)
_OPTIONS = {"poly": ["degree", "raw"], "log": ["base"], "C": ["ref"], "factor": ["ref"]}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.Mod: np.mod, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.And: np.logical_and, ast.Or: np.logical_or,
}  # fmt: skip


def tree(expression: str) -> ast.expr:
    try:
        root = ast.parse(expression, mode="eval").body
    except (SyntaxError, ValueError, RecursionError):
        raise SimlabError(
            "A term of the formula cannot be read. Check its brackets and signs."
        ) from None
    level: list[ast.AST] = [root]
    for _ in range(MAX_DEPTH + 1):
        level = [it for node in level for it in ast.iter_child_nodes(node)]
        if not any(isinstance(it, ast.expr) for it in level):
            return root
    raise SimlabError(
        f"A term of the formula is over {MAX_DEPTH} operations deep. Compute it as a column first."
    )


def categorical_alias(node: ast.expr) -> str | None:
    """Return the column in a factor of the form C(column)."""
    match node:
        case ast.Call(ast.Name(name), [ast.Name(alias), *_]) if name in CATEGORICAL:
            return alias
    return None


class Evaluator:
    """Learns from the first data, such as their mean, and applies that to later data."""

    def __init__(self) -> None:
        self._learnt: dict[str, Any] = {}

    @np.errstate(all="ignore")  # the caller names the row of anything that is not finite
    def __call__(self, node: ast.expr, columns: dict[str, Any]) -> Any:
        match node:
            case ast.Name(alias) if alias in columns:
                return columns[alias]
            case ast.Name("pi"):
                return np.pi
            case ast.Constant(int() | float() as value) if abs(value) < 1e300:
                return float(value)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](self._numeric(operand, columns))
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(str(label))]):
                return 1.0 * (self._has_label(left, label, columns) == isinstance(op, ast.Eq))
            case ast.BoolOp(op, operands):
                values = [self._numeric(it, columns) for it in operands]
                return 1.0 * functools.reduce(_OPERATORS[type(op)], values)
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if (
                type(op) in _OPERATORS
            ):
                return 1.0 * _OPERATORS[type(op)](
                    self._numeric(left, columns), self._numeric(right, columns)
                )
            case ast.Call(ast.Name(name), [first, *rest], keywords):
                return self._call(
                    node, choose("function", name, _NAMES), first, rest, keywords, columns
                )
        raise SimlabError(
            f"A formula may hold only columns, numbers, arithmetic, comparisons and the functions "
            f"{', '.join(_NAMES)}. Compute anything else as a column first."
        )

    def _has_label(self, node: ast.expr, label: str, columns: dict[str, Any]) -> Any:
        labels, key = self(node, columns), f"{ast.dump(node)} == {label}"
        if not isinstance(labels, pd.Categorical):
            raise SimlabError(f"The formula compares numbers with {label!r}. Drop the quotes.")
        if key not in self._learnt:
            self._learnt[key] = choose("level", cells.label(label), labels.categories)
        return np.asarray(labels == self._learnt[key])

    def _numeric(self, node: ast.expr, columns: dict[str, Any]) -> Any:
        value = self(node, columns)
        if isinstance(value, pd.Categorical):
            raise SimlabError(
                f"The formula does arithmetic on labels such as {value[0]!r}. Use them as a "
                "term of their own."
            )
        if np.ndim(value) > 1:
            raise SimlabError("poly() makes several columns, so it must be a term of its own.")
        return value

    def _call(
        self,
        node: ast.expr,
        name: str,
        first: ast.expr,
        rest: list[ast.expr],
        keywords: list[ast.keyword],
        columns: dict[str, Any],
    ) -> Any:
        options, key = _options(name, rest, keywords), ast.dump(node)
        if name in CATEGORICAL:
            return _with_reference(self(first, columns), options.get("ref"), self._learnt, key)
        x = self._numeric(first, columns)
        if "base" in options:
            return np.log(x) / np.log(between("The base of log", options["base"], 1, 1e300))
        if name in _FUNCTIONS:
            return _FUNCTIONS[name](x)
        if np.ndim(x) == 0 or not np.isfinite(x).all():
            return x
        if name == "poly":
            degree = whole("The degree of poly", options.get("degree"), 1, 20)
            if options.get("raw"):
                return x[:, None] ** np.arange(1, degree + 1)
            return _orthogonal_polynomials(x, degree, self._learnt.setdefault(key, []))
        sd = x.std(ddof=1) if name == "scale" and len(x) > 1 else 0
        mean, sd = self._learnt.setdefault(key, (x.mean(), sd))
        return (x - mean) / (sd or 1.0)


def _options(name: str, rest: list[ast.expr], keywords: list[ast.keyword]) -> dict[str, Any]:
    """Return a function's arguments after the first, which must be constants."""
    allowed = _OPTIONS.get(name, [])
    given = dict(zip(allowed, rest, strict=False)) | {str(it.arg): it.value for it in keywords}
    options = {key: it.value for key, it in given.items() if isinstance(it, ast.Constant)}
    if len(options) != len(rest) + len(keywords) or options.keys() - allowed:
        arguments = ["x", *(f"{it}=..." for it in allowed)]
        raise SimlabError(f"Write {name}({', '.join(arguments)}).")
    return options


def _with_reference(
    labels: Any, reference: Any, learnt: dict[str, Any], key: str
) -> pd.Categorical:
    if not isinstance(labels, pd.Categorical):
        raise SimlabError(
            "C() takes a column by its name, as in C(year), and is a term of its own."
        )
    if reference is None or key in learnt:  # later data take the first data's levels anyway
        return labels
    learnt[key] = first = choose("level", cells.label(reference), labels.categories)
    return labels.reorder_categories([first, *labels.categories.drop(first)])


def _orthogonal_polynomials(x: Array, degree: int, steps: list[tuple[float, float]]) -> Array:
    """Return R's orthonormal polynomials by their recurrence, filling `steps` if it is empty."""
    if not steps:
        if len(np.unique(x)) <= degree:
            raise SimlabError(
                f"poly of degree {degree} needs more distinct values than that. Lower it."
            )
        steps.append((0.0, len(x) ** 0.5))
    columns = [np.zeros_like(x), np.full_like(x, 1 / steps[0][1])]
    for power in range(1, degree + 1):
        centre = steps[power][0] if power < len(steps) else float(x @ columns[-1] ** 2)
        raw = (x - centre) * columns[-1] - steps[power - 1][1] * columns[-2]
        if power == len(steps):
            steps.append((centre, float(np.linalg.norm(raw))))
        columns.append(raw / steps[power][1])
    return np.column_stack(columns[2:])
