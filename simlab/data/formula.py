"""Expand a formula into its terms, by the rules of R's `terms.formula`."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from simlab.checks import SimlabError, whole
from simlab.data import syntax
from simlab.data.syntax import DOT, Call, Name, Node

MAX_TERMS, MAX_DEPTH = 500, 100
_MAX_PRODUCTS = 50_000  # formed on the way, most of which may be repeats
_TOO_MANY = f"The formula expands to over {MAX_TERMS} terms. Use fewer columns or interactions."

Term = tuple[Node, ...]  # the product of these variables


@dataclass(frozen=True)
class Formula:
    """A model's parts.

    Attributes:
        response: The left of ~.
        terms: Main effects first, then interactions of two variables, and so on.
        variables: Those that the terms use, in the order in which the formula names them.
        offsets: Each offset().
        intercept: Whether there is one, which absorbed effects always hold.
        absorbed: The factors after |, each as the columns whose labels it crosses.
    """

    response: Node
    terms: list[Term]
    variables: list[Node]
    offsets: list[Node]
    intercept: bool
    absorbed: list[list[str]]


def sides(tree: Node) -> tuple[Node, Node]:
    """Return what is left and right of a formula's ~."""
    match tree:
        case Call("~", (left, right)) if not (isinstance(left, Call) and left.function == "~"):
            return left, right
    raise SimlabError(f"The formula needs a response, one ~ and then its terms. {syntax.HELP}")


def expand(tree: Node, others: Sequence[str]) -> Formula:
    """Return the model that a formula describes.

    Args:
        tree: The formula, from `syntax.read`.
        others: The columns that a dot stands for.

    Example:
        >>> model = expand(syntax.read("y ~ a * . - 1"), ["b"])
        >>> [":".join(map(syntax.write, term)) for term in model.terms], model.intercept
        (['a', 'b', 'a:b'], False)
    """
    response, right = sides(tree)
    absorbed = []
    if isinstance(right, Call) and right.function == "|":
        right, factors = right.arguments
        absorbed = _factors(factors)
    expander = _Expander([name for name in others if [name] not in absorbed])
    terms = sorted(expander.terms(right), key=len)
    if (_shallow(response),) in terms:
        raise SimlabError("The response is on both sides of ~. Take it off the right.")
    offsets = [variable for variable in expander.variables if _is_offset(variable)]
    if [term for term in terms if any(map(_is_offset, term))] != [(each,) for each in offsets]:
        raise SimlabError("An offset can only be added, as in y ~ x + offset(z) or offset(-z).")
    terms = [term for term in terms if term[0] not in offsets]
    if len(terms) > MAX_TERMS:
        raise SimlabError(_TOO_MANY)
    used = {*itertools.chain(*terms)}
    variables = [variable for variable in expander.variables if variable in used]
    if absorbed and not terms:
        raise SimlabError(
            "Absorbed effects are not reported. Put a term before |, as in y ~ x | g."
        )
    intercept = expander.intercept or bool(absorbed)
    return Formula(response, terms, variables, offsets, intercept, absorbed)


def _factors(node: Node) -> list[list[str]]:
    match _shallow(node):
        case Name(name) | Call("C" | "factor" | "as.factor", (Name(name),), ()):
            return [[name]]
        case Call("+", (left, right)):
            return _factors(left) + _factors(right)
        case Call(":" | "^", (left, right)):
            return [a + b for a, b in itertools.product(_factors(left), _factors(right))]
    raise SimlabError("After |, list columns of labels, as in y ~ x | firm + region:year.")


class _Expander:
    """Works from left to right, since the last 0 or 1 anywhere decides on the intercept."""

    def __init__(self, others: Sequence[str]) -> None:
        self._others = others
        self.intercept = True
        self.variables: dict[Node, None] = {}

    def terms(self, node: Node, adding: bool = True) -> list[Term]:
        # A long sum nests to the left, more deeply than Python can recurse.
        signed = []
        while isinstance(node, Call) and node.function in ("+", "-") and len(node.arguments) == 2:
            signed.append((node.function == "+", node.arguments[1]))
            node = node.arguments[0]
        terms: dict[frozenset[Node], Term] = {}
        for plus, operand in reversed([*signed, (True, node)]):
            for term in self._product(operand, adding == plus):
                if plus:
                    terms.setdefault(frozenset(term), term)
                else:
                    terms.pop(frozenset(term), None)
        return [*terms.values()]

    def _product(self, node: Node, adding: bool) -> list[Term]:
        match node:
            case 0 | 1 | True | False:
                self.intercept = bool(node) == adding
                return []
            case Call("(" | "+", (inside,)):
                return self.terms(inside, adding)
            case Call("-", (inside,)):
                self.terms(inside, not adding)  # nothing is left but what it says of the intercept
                return []
            case Call("^", (base, power)):
                is_sum = isinstance(base, Call) and base.function in ("(", ".")
                if not (is_sum and isinstance(power, int) and power > 1):
                    raise SimlabError(
                        "In a formula, ^ crosses a sum with itself, as in (a + b)^2, so x^2 would "
                        "be x. Write I(x^2)."
                    )
                terms = products = self.terms(base, adding)
                for _ in range(min(power, len(terms)) - 1):
                    products = _interactions(terms, products)
                return products
            case Call(":" | "*" | "/" | "%in%" as sign, operands):
                left, right = (self.terms(operand, adding) for operand in operands)
                return _combine(sign, left, right)
            case Call("lag", (column, Call(":", ends))):
                first, last = sorted(whole("A lag", end, 0, MAX_TERMS) for end in ends)
                lags = (Call("lag", (column, k)) for k in range(first, last + 1))
                return [term for lag in lags for term in self._product(lag, adding)]
            case Call("|" | "~"):
                raise SimlabError(
                    "| and ~ cannot stand among the terms. For groups' own intercepts write "
                    "y ~ x | firm + year, and for 'or', I(a | b)."
                )
            case Name() | Call():
                found = [*map(Name, self._others)] if node == DOT else [_shallow(node)]
                self.variables |= dict.fromkeys(found)
                return [(variable,) for variable in found]
        raise SimlabError(
            "A number or quoted text stands as a term. For arithmetic, write I(2 * x); for a "
            "name, use backticks."
        )


def _combine(sign: str, left: list[Term], right: list[Term]) -> list[Term]:
    if not (left and right):
        raise SimlabError(f"One side of {sign} has no terms. Put 0 or 1 on its own, as in 0 + a.")
    match sign:
        case ":":
            return _interactions(left, right)
        case "*":
            return _distinct([*left, *right, *_interactions(left, right)])
        case "/":
            return _distinct([*left, *_interactions([sum(left, ())], right)])
    return _interactions(left, [sum(right, ())])


def _interactions(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > _MAX_PRODUCTS:
        raise SimlabError(_TOO_MANY)
    return _distinct(tuple(dict.fromkeys(a + b)) for a, b in itertools.product(left, right))


def _distinct(terms: Iterable[Term]) -> list[Term]:
    first: dict[frozenset[Node], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
        if len(first) > 10 * MAX_TERMS:  # some may yet be taken out, but not so many
            raise SimlabError(_TOO_MANY)
    return [*first.values()]


def _is_offset(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "offset"


def _shallow(node: Node) -> Node:
    if sum(1 for _ in syntax.levels(node)) > MAX_DEPTH + 1:
        raise SimlabError(
            f"A term of the formula is over {MAX_DEPTH} operations deep. Compute it as a column."
        )
    return node
