"""Every way to put an interval on a coefficient, in one table that can be read without Numba.

`METHODS` holds each named subclass of `Method` in this folder, in the conventional order.
`STANDARD_ERRORS` names those that take a formula and nothing but y and x.
"""

import pkgutil
from importlib import import_module
from typing import Any

from simlab.checks import choose
from simlab.methods.method import Dependence, Method

__all__ = ["METHODS", "STANDARD_ERRORS", "Dependence", "Method", "find"]

_found = {
    kind
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for kind in vars(import_module(module.name)).values()
    if isinstance(kind, type) and issubclass(kind, Method) and "name" in vars(kind)
}
METHODS = {kind.name: kind() for kind in sorted(_found, key=lambda kind: (kind.rank, kind.name))}
STANDARD_ERRORS = tuple(
    name
    for name, method in METHODS.items()
    if not (method.needs or method.refits or method.resamples)
)


def find(method: str | Method, **options: Any) -> Method:
    """Return the method of that name, in any letter case, with these options set.

    >>> find("nw", lags=2).settings(n=100)
    {'lags': 2}
    """
    if not isinstance(method, Method):
        method = METHODS.get(method) or METHODS[choose("method", method, METHODS)]
    return method.using(**options) if options else method
