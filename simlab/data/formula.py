"""Parse an R-style formula. Formulaic expands the terms; nothing is ever run as Python."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from formulaic import Formula
from formulaic.parser import DefaultFormulaParser

from simlab.checks import SimlabError

MAX_LENGTH, MAX_TERMS = 10_000, 500
# \w lacks the vowel signs of many scripts. The two classes overlap, so going back is exponential.
_NAME = r"[^\W\d](?:[\w.]|[^\x00-\x7f\s])*+"
_TEXT = r""" "[^"]*" | '[^']*' """
_WORD = re.compile(
    rf"""`(?P<quoted>[^`]+)` | {_TEXT} | \d+\.?\d*(?:[eE][+-]?\d+)? | \.\d+
    | (?P<sign>\^ | %% | %in% | &&? | \|\|?) | raw\s*=\s*(?P<raw>[TF])\b
    | (?P<call>{_NAME})(?=\s*(?:\(|=(?!=))) | (?P<bare>{_NAME}) | (?P<rest>\.)""",
    re.VERBOSE,
)
_ALIAS = re.compile(rf"{_TEXT} | \b_\d+_\b", re.VERBOSE)
_SIGNS = {"^": "**", "%%": "%", "%in%": ":", "&": " and ", "&&": " and ", "|": " or ", "||": " or "}
_CONSTANTS = {"TRUE": "True", "True": "True", "FALSE": "False", "False": "False"}
_HELP = (
    "Write it like y ~ a + log(b), with backticks round names such as `Hours Studied`. "
    "For arithmetic, write I(2 * a)."
)
_TOO_MANY = f"The formula expands to over {MAX_TERMS} terms. Use fewer columns or interactions."


class Parsed(NamedTuple):
    """A formula as expressions in which aliases, `_0_`, `_1_`, ..., stand for columns."""

    response: str
    terms: list[tuple[str, ...]]  # each the product of its factors
    intercept: bool
    columns: dict[str, str]  # by alias

    def label(self, expression: str) -> str:
        expression = expression.replace(" ** ", "^")
        return _ALIAS.sub(lambda found: self.columns.get(found[0], found[0]), expression)


def named_columns(formula: str) -> list[str]:
    """Return the columns that a formula names."""
    if not isinstance(formula, str):
        raise SimlabError(f"The formula must be text, not a {type(formula).__name__}. {_HELP}")
    names = (word["quoted"] or word["bare"] for word in _WORD.finditer(formula[:MAX_LENGTH]))
    return [name for name in dict.fromkeys(names) if name and name not in _CONSTANTS]


def check(formula: str) -> None:
    """Refuse a formula that no table could make sense of."""
    parse(formula, {name: name for name in named_columns(formula)}, ["`a", "`b"])


def parse(formula: str, spelling: Mapping[str, str], others: Sequence[str]) -> Parsed:
    """`spelling` gives each column its one name, and `others` are those that a dot stands for."""
    if len(formula) > MAX_LENGTH:
        raise SimlabError(
            f"The formula is over {MAX_LENGTH:,} characters. Use . for all other columns."
        )
    if sum(bool(word["rest"]) for word in _WORD.finditer(formula)) * len(others) > 2 * MAX_TERMS:
        raise SimlabError(
            f"A dot stands for {len(others):,} columns, and the limit is {MAX_TERMS} terms. "
            "Name the columns that you need."
        )
    aliases: dict[str, str] = {}

    def alias(name: str) -> str:
        return aliases.setdefault(name, f"_{len(aliases)}_")

    def rewrite(word: re.Match[str]) -> str:
        if word["rest"]:
            return f"({' + '.join(map(alias, others)) or 1})"
        if word["sign"]:
            return _SIGNS[word["sign"]]
        if word["raw"]:
            return f"raw={word['raw'] == 'T'}"
        if word["call"]:
            return word["call"].removeprefix("as.")
        name = word["quoted"] or word["bare"]
        return alias(spelling[name]) if name in spelling else _CONSTANTS.get(word[0], word[0])

    text = " ".join(_WORD.sub(rewrite, formula).split())
    if re.sub(_TEXT, "", text, flags=re.VERBOSE).count("~") != 1:
        raise SimlabError(f"The formula needs a response, one ~ and then its terms. {_HELP}")
    try:
        if _work(DefaultFormulaParser().get_ast(text)) > 50_000:
            raise SimlabError(_TOO_MANY)
        sides: Any = Formula(text)
        left, right = (
            [tuple(it.expr for it in term.factors) for term in side]
            for side in (sides.lhs, sides.rhs)
        )
    except SimlabError:
        raise
    except Exception:  # formulaic and Python's parser fail in many ways, even with MemoryError
        raise SimlabError(f"The formula {formula[:200]!r} cannot be read. {_HELP}") from None
    if len(left) != 1 or len(left[0]) != 1:
        raise SimlabError("The left of ~ must be one response. For arithmetic, write I(a - b).")
    terms = [term for term in right if term != ("1",)]
    if len(terms) > MAX_TERMS:
        raise SimlabError(_TOO_MANY)
    if any(not factor[:1].isidentifier() for term in [*left, *terms] for factor in term):
        raise SimlabError(
            "A number or quoted text stands as a term. For arithmetic, write I(2 * x); for a "
            "name, use backticks."
        )
    if left[0] in terms:
        raise SimlabError("The response is on both sides of ~. Take it off the right.")
    columns = {alias: name for name, alias in aliases.items()}
    return Parsed(left[0][0], terms, ("1",) in right, columns)


def _work(node: Any) -> float:
    """Return a bound on the terms that expanding a node goes through."""
    if not hasattr(node, "operator"):
        return 1
    symbol, arguments = node.operator.symbol, list(node.args)
    # A long sum nests to the left, more deeply than Python can recurse.
    while symbol in ("+", "-") and _is_sum(arguments[0]):
        arguments[:1] = arguments[0].args
    sizes = [_work(argument) for argument in arguments]
    if symbol == "**":
        if not hasattr(node.args[0], "operator"):
            raise SimlabError(
                "In a formula, x^2 is x crossed with itself, which is x. Write I(x^2)."
            )
        return math.pow(max(sizes[0], 2), min(float(str(node.args[1])), 20))
    if symbol in ("*", ":", "/", "in"):
        return min((sizes[0] + (symbol != ":")) * (sizes[1] + (symbol != ":")), 1e9)
    return sum(sizes)


def _is_sum(node: Any) -> bool:
    return hasattr(node, "operator") and node.operator.symbol in ("+", "-")
