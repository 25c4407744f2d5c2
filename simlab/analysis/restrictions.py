"""`fit --test`: read linear restrictions on the coefficients, and test them."""

import itertools
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from simlab.analysis.model import Model
from simlab.checks import SimlabError, choose
from simlab.data import syntax
from simlab.data.syntax import Call, Name, Node
from simlab.kernels.jit import Array
from simlab.methods import Method
from simlab.report import Section
from simlab.report.digits import brief, interval, p_value, significant

_HELP = "Write it like 'a = 0, b + 2 * c = 1', with the terms' names as the table has them."
_PLACE = "term__"  # and then its index


def read(text: str, names: Sequence[str]) -> tuple[Array, Array]:
    """Return C and r, where `text` says that C·coef = r. A side alone is taken to equal 0.

    Example:
        >>> read("log(x) = 2 * g[b] + 1", ["intercept", "log(x)", "g[b]"])
        (array([[ 0.,  1., -2.]]), array([1.]))
    """
    marked = str(text).replace("`", "").replace("**", "^").replace("(Intercept)", "intercept")
    for place in sorted(range(len(names)), key=lambda place: -len(names[place])):
        spelt = r"\s*".join(map(re.escape, names[place].replace(" ", "")))
        marked = re.sub(rf"(?<![\w.]){spelt}(?![\w.(\[])", f" {_PLACE}{place} ", marked)
    rows = []
    for equation in re.split("[,;]", marked):
        try:
            trees = [syntax.read(side) for side in re.split("==?", equation)]
        except SimlabError:
            raise SimlabError(f"The test {text!r} cannot be read. {_HELP}") from None
        sides = [_linear(tree, names) for tree in trees]
        rows += [left - right for left, right in itertools.pairwise(sides)] or sides
    table = np.array(rows)
    if not (table[:, :-1].any(axis=1).all() and np.isfinite(table).all()):
        raise SimlabError(f"Part of the test {text!r} restricts no coefficient. {_HELP}")
    return table[:, :-1], 0 - table[:, -1]


@np.errstate(all="ignore")
def _linear(node: Node, names: Sequence[str]) -> Array:
    """Return an expression's multiple of each coefficient, and last its constant."""
    unit = np.zeros(len(names) + 1)
    match node:
        case int() | float():
            unit[-1] = node
            return unit
        case Name(name):
            marked = re.fullmatch(rf"{_PLACE}(\d+)", name)
            unit[int(marked[1]) if marked else names.index(choose("term", name, names))] = 1
            return unit
        case Call("(" | "+" | "-" as sign, (inside,)):
            return _linear(inside, names) * (-1 if sign == "-" else 1)
        case Call("+" | "-" | "*" | "/" as sign, operands):
            left, right = (_linear(operand, names) for operand in operands)
            if sign in "+-":
                return left + right if sign == "+" else left - right
            if not right[:-1].any():
                return np.asarray(left * right[-1] if sign == "*" else left / right[-1])
            if sign == "*" and not left[:-1].any():
                return np.asarray(left[-1] * right)
    raise SimlabError(f"A test can only add up multiples of the model's terms. {_HELP}")


def run(model: Model, text: str, method: Method, level: float) -> tuple[dict[str, Any], str]:
    """Return the joint test with each combination's estimate, and why the test is undefined."""
    names = model.fit.names
    contrasts, values = read(text, names)
    test, reason = model.wald(contrasts, values, method)
    test["restrictions"] = []
    for contrast, value in zip(contrasts, values, strict=True):
        found = model.estimate(contrast, method, level)
        test["restrictions"].append(
            {"combination": _written(contrast, names), "null": value, "estimate": found.value}
            | {"se": found.se, "low": found.low, "high": found.high}
        )
    return test, reason and f"The test is undefined. {reason}"


def _written(contrast: Array, names: Sequence[str]) -> str:
    parts = (
        f"{'-' if times < 0 else '+'} {f'{abs(times):g} × ' * (abs(times) != 1)}{name}"
        for times, name in zip(contrast.tolist(), names, strict=True)
        if times
    )
    return " ".join(parts).removeprefix("+ ")


def sentence(f: float, df: Sequence[float], p: float) -> str:
    """Report an F test, as in "F(2, 17) = 3.1, p 0.071"."""
    return f"F({df[0]}, {brief(round(float(df[1]), 1))}) = {significant(f)}, p {p_value(p)}"


def describe(test: dict[str, Any], reason: str, method: Method, level: float) -> Section:
    """Return the section on what `run` found."""
    table = [["", "null", "estimate", "SE", f"{100 * level:g}% from", "to"]]
    for row in test["restrictions"]:
        numbers = [f"{row['null']:g}", significant(row["estimate"]), significant(row["se"])]
        table.append([row["combination"], *numbers, *interval(row["low"], row["high"])])
    result = reason or f"Under {method.name}, {sentence(test['f'], test['df'], test['p'])}."
    return Section("Test", table, [result])
