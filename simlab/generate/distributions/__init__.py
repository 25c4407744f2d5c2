"""Distributions that know their moments. `DISTRIBUTIONS` holds each one in this folder, by name."""

import pkgutil
from importlib import import_module

from simlab.generate.distributions.base import Distribution

__all__ = ["DISTRIBUTIONS", "Distribution"]

DISTRIBUTIONS = {
    kind.name: kind
    for module in pkgutil.iter_modules(__path__, f"{__name__}.")
    for kind in vars(import_module(module.name)).values()
    if isinstance(kind, type) and issubclass(kind, Distribution) and not kind.__abstractmethods__
}
