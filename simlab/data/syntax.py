"""Read R's syntax, by R's precedence, into a tree. Nothing is ever run as code."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from simlab.checks import SimlabError

MAX_LENGTH = 10_000
HELP = (
    "Write it like y ~ a + log(b), with backticks round names such as `Hours Studied`. "
    "For arithmetic, write I(2 * a)."
)
# \w lacks the vowel signs of many scripts. The two classes overlap, so going back is exponential.
_TOKEN = re.compile(
    r"""(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)L? | (?P<text>"[^"]*"|'[^']*')
    | (?P<name>`[^`]+` | \.?[^\W\d](?:[\w.]|[^\x00-\x7f\s])*+)
    | (?P<sign>%in% | %/?% | [<>=!]= | \*\* | && | \|\| | \S)""",
    re.VERBOSE,
)
_SYNONYMS = {"**": "^", "&&": "&", "||": "|"}
_TRUTHS = {"TRUE": True, "True": True, "FALSE": False, "False": False}
# From loosest to tightest, as in R's ?Syntax
_INFIX = {
    "~": 1, "|": 2, "&": 3, "<": 5, "<=": 5, ">": 5, ">=": 5, "==": 5, "!=": 5, "+": 6, "-": 6,
    "*": 7, "/": 7, "%%": 8, "%/%": 8, "%in%": 8, ":": 9, "^": 11,
}  # fmt: skip
_PREFIX = {"!": 4, "+": 10, "-": 10}


class Name(NamedTuple):
    """A column."""

    name: str


class Call(NamedTuple):
    """A function or operator and its arguments. Brackets are the function "(", and pi has none."""

    function: str
    arguments: "tuple[Node, ...]" = ()
    options: "tuple[tuple[str, Node], ...]" = ()  # the arguments given by name


Node = Name | Call | float | str
DOT = Call(".")


def read(text: str, meaning: Callable[[str], Node] = Name) -> Node:
    """Return the tree of a formula or expression, with the `meaning` of each name in its place.

    Example:
        >>> read("log(x)")
        Call(function='log', arguments=(Name(name='x'),), options=())
    """
    if not isinstance(text, str):
        raise SimlabError(f"The formula must be text, not a {type(text).__name__}. {HELP}")
    if len(text) > MAX_LENGTH:
        raise SimlabError(
            f"The formula is over {MAX_LENGTH:,} characters. Use . for all other columns."
        )
    try:
        parser = _Parser(text, meaning)
        tree = parser.expression()
        parser.expect("")
    except (SyntaxError, RecursionError):
        raise SimlabError(f"The formula {text[:200]!r} cannot be read. {HELP}") from None
    return tree


def write(node: Node) -> str:
    """Return a tree as text, evenly spaced and without backticks.

    Example:
        >>> write(read("I(2*`a b`^2)"))
        'I(2 * a b^2)'
    """
    match node:
        case Name(name) | Call(name, (), ()):
            return name
        case Call("^", (left, right)):
            return f"{write(left)}^{write(right)}"
        case Call(sign, (left, right)) if sign in _INFIX:
            return f"{write(left)} {sign} {write(right)}"
        case Call(sign, (operand,)) if sign in _PREFIX:
            return sign + write(operand)
        case Call(function, arguments, options):
            given = [*map(write, arguments), *(f"{key}={write(value)}" for key, value in options)]
            return f"{function.removesuffix('(')}({', '.join(given)})"
    return repr(node)


def levels(node: Node) -> Iterator[list[Node]]:
    """Yield a tree's nodes, one depth at a time: a long sum is deeper than Python can recurse."""
    level = [node]
    while level:
        yield level
        calls = (node for node in level if isinstance(node, Call))
        level = [part for call in calls for part in (*call.arguments, *dict(call.options).values())]


def names(node: Node) -> list[str]:
    """Return the columns that a tree names."""
    found = (part.name for level in levels(node) for part in level if isinstance(part, Name))
    return [*dict.fromkeys(found)]


class _Parser:
    """Precedence climbing, over tokens that are a kind and a text."""

    def __init__(self, text: str, meaning: Callable[[str], Node]) -> None:
        self._meaning = meaning
        found = (
            (str(token.lastgroup), token[token.lastgroup or 0]) for token in _TOKEN.finditer(text)
        )
        self._tokens = deque(
            [(kind, _SYNONYMS.get(word, word)) for kind, word in found] + [("", "")] * 3
        )

    def expression(self, tighter_than: int = 0) -> Node:
        left = self._operand()
        while (power := _INFIX.get(self._tokens[0][1], 0)) > tighter_than:
            _, sign = self._tokens.popleft()
            left = Call(sign, (left, self.expression(power - (sign == "^"))))  # a^b^c is a^(b^c)
        return left

    def expect(self, word: str) -> None:
        if not self._skip(word):
            raise SyntaxError

    def _skip(self, word: str) -> bool:
        return self._tokens[0][1] == word and bool(self._tokens.popleft())

    def _operand(self) -> Node:
        match self._tokens.popleft():
            case "number", digits:
                return int(digits) if digits.isdecimal() and len(digits) < 20 else float(digits)
            case "text", quoted:
                return quoted[1:-1]
            case "name", function if self._skip("("):
                return self._call(function)
            case "name", name:
                return _TRUTHS[name] if name in _TRUTHS else self._meaning(name.strip("`"))
            case "sign", "(":
                inside = self.expression()
                self.expect(")")
                return Call("(", (inside,))
            case "sign", ".":
                return DOT
            case "sign", sign if sign in _PREFIX:
                return Call(sign, (self.expression(_PREFIX[sign]),))
        raise SyntaxError

    def _call(self, function: str) -> Call:
        arguments, options = list[Node](), list[tuple[str, Node]]()
        while not (arguments or options) or self._skip(","):
            if self._tokens[1][1] == "=":
                (_, key), _ = self._tokens.popleft(), self._tokens.popleft()
                options.append(
                    (key, self._skip("T") or (not self._skip("F") and self.expression()))
                )
            else:
                arguments.append(self.expression())
        self.expect(")")
        if len(dict(options)) < len(options):
            raise SyntaxError
        return Call(function, tuple(arguments), tuple(options))
