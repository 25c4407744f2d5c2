"""Parse an R-style formula. Formulaic expands the terms; nothing is ever run as Python."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from formulaic import Formula
from formulaic.errors import FormulaicError
from formulaic.parser import DefaultFormulaParser

from simlab.checks import SimlabError

MAX_LENGTH, MAX_TERMS = 10_000, 500
_WORD = re.compile(
    r"""`(?P<quoted>[^`]+)` | "[^"]*" | '[^']*' | \d+\.?\d*(?:[eE][+-]?\d+)? | \.\d+
    | (?P<call>[^\W\d][\w.]*)(?=\s*(?:\(|=(?!=))) | (?P<bare>[^\W\d][\w.]*) | (?P<rest>\.)""",
    re.VERBOSE,
)
_CONSTANTS = {"TRUE": "True", "True": "True", "FALSE": "False", "False": "False"}
_HELP = (
    "Write it like y ~ a + log(b), with backticks round names such as `Hours Studied`. "
    "For arithmetic, write I(2 * a)."
)


class Parsed(NamedTuple):
    """A formula as expressions in which `_0_`, `_1_`, ... stand for `columns`."""

    response: str
    terms: list[tuple[str, ...]]  # each the product of its factors
    intercept: bool
    columns: list[str]

    def label(self, expression: str) -> str:
        expression = expression.replace(" ** ", "^")
        return re.sub(r"_(\d+)_", lambda found: self.columns[int(found[1])], expression)


def named_columns(formula: str) -> list[str]:
    """Return the columns that a formula names."""
    names = (word["quoted"] or word["bare"] for word in _WORD.finditer(formula[:MAX_LENGTH]))
    return [name for name in dict.fromkeys(names) if name and name not in _CONSTANTS]


def parse(formula: str, others: Sequence[str] = ()) -> Parsed:
    """`others` are the columns that a dot stands for."""
    if len(formula) > MAX_LENGTH:
        raise SimlabError(
            f"The formula is over {MAX_LENGTH:,} characters. Use . for all other columns."
        )
    columns = named_columns(formula)

    def alias(name: str) -> str:
        if name not in columns:
            columns.append(name)
        return f"_{columns.index(name)}_"

    def rewrite(word: re.Match[str]) -> str:
        if word["rest"]:
            return f"({' + '.join(map(alias, others)) or 1})"
        if word["call"]:
            return word["call"].removeprefix("as.")
        name = word["quoted"] or word["bare"]
        return word[0] if not name else _CONSTANTS.get(word[0]) or alias(name)

    text = " ".join(_WORD.sub(rewrite, formula).replace("^", "**").split())
    if text.count("~") != 1 or "|" in text:
        raise SimlabError(f"The formula needs a response, one ~ and then its terms. {_HELP}")
    try:
        if _work(DefaultFormulaParser().get_ast(text)) > 50_000:
            raise SimlabError(
                f"The formula expands to over {MAX_TERMS} terms. Use fewer interactions."
            )
        sides: Any = Formula(text)
        left, right = (
            [tuple(it.expr for it in term.factors) for term in side]
            for side in (sides.lhs, sides.rhs)
        )
    except SimlabError:
        raise
    except (
        FormulaicError,
        SyntaxError,
        ValueError,
        TypeError,
        AttributeError,
        LookupError,
        RecursionError,
        StopIteration,
    ):
        raise SimlabError(f"The formula {formula[:200]!r} cannot be read. {_HELP}") from None
    if len(left) != 1 or len(left[0]) != 1:
        raise SimlabError("The left of ~ must be one response. For arithmetic, write I(a - b).")
    terms = [term for term in right if term != ("1",)]
    if any(not factor[:1].isidentifier() for term in [*left, *terms] for factor in term):
        raise SimlabError(
            "A number or quoted text stands as a term. For arithmetic, write I(2 * x); for a "
            "name, use backticks."
        )
    if left[0] in terms:
        raise SimlabError("The response is on both sides of ~. Take it off the right.")
    return Parsed(left[0][0], terms, ("1",) in right, columns)


def _work(node: Any) -> float:
    """Return a bound on the terms that expanding a node goes through."""
    if not hasattr(node, "operator"):
        return 1
    symbol, sizes = node.operator.symbol, [_work(argument) for argument in node.args]
    if symbol == "**":
        if not hasattr(node.args[0], "operator"):
            raise SimlabError(
                "In a formula, x^2 is x crossed with itself, which is x. Write I(x^2)."
            )
        return math.pow(max(sizes[0], 2), min(float(str(node.args[1])), 20))
    if symbol in ("*", ":", "/", "in"):
        return min((sizes[0] + (symbol != ":")) * (sizes[1] + (symbol != ":")), 1e9)
    return sum(sizes)
