"""What a trial's results depend on besides its draws and files: the values that it reaches."""

import copyreg
import dataclasses
import functools
import hashlib
import os
import pickle
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from operator import methodcaller
from types import CodeType, FrameType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import simlab
from simlab.digests import Digests, digest, file_digest

TRIAL = "the trial"  # its name in a snapshot

_FOLDERS = sysconfig.get_path("stdlib"), *simlab.__path__, "/proc", "/sys", "/dev"
_BUILT_IN = (*(folder + os.sep for folder in _FOLDERS), "<frozen")
_MOST_PARTS = 300  # to name one by one; further values are taken whole
_LEGACY_GENERATOR = np.random.mtrand._rand  # seeded anew in each session; SciPy's objects hold it
_PLAIN = (type(None), bool, int, float, complex, str, bytes)


def is_library(file: str | None) -> bool:
    """Say whether a file came with the system, Python or an installed package."""
    return not file or file.startswith(_BUILT_IN) or f"-packages{os.sep}" in file


def runs_own_code(frame: FrameType, home: dict[str, Any] | None) -> bool:
    """Say whether a frame is in the user's files, or in the module whose globals are `home`."""
    return frame.f_globals is home or not is_library(frame.f_code.co_filename)


def snapshot(values: Mapping[str, Any]) -> Digests:
    """Digest these values and all that they reach, each part under the name that its owner uses.

    A function reaches its code, defaults, closure, and the globals and modules that it names.
    Comments and line numbers do not count.

    Example:
        >>> alpha = 0.01
        >>> list(snapshot({"trial": lambda rng: rng.uniform() < alpha}))
        ['trial', 'alpha']
    """
    walk = _Walk()
    for name, value in values.items():
        walk.visit(name, value)
    return walk.digests


def modules_reached(value: Any) -> dict[str, ModuleType]:
    """Return the user's modules that a value reaches, by name."""
    (walk := _Walk()).visit("", value)
    modules = (part for part in walk.seen.values() if isinstance(part, ModuleType))
    return {module.__name__: module for module in modules if is_own(module)}


class _Walk:
    def __init__(self) -> None:
        self.digests: Digests = {}
        self._named = 0
        self.seen: dict[int, Any] = {}  # holds each object, so that its id is not used again

    def visit(self, name: str, value: Any) -> None:
        if type(value) in _PLAIN:
            self._note(name, ascii(value))
        elif isinstance(value, FunctionType | ModuleType | type):
            self._note(name, ascii(_label(value)))
            self.enter(name, value)
        elif (parts := _parts(value)) is None or self._named + len(parts) > _MOST_PARTS:
            self._note(name, _Hasher(self).of(value))
        else:
            self._named += len(parts)
            self._note(name, ascii([type(value).__qualname__, *parts]))
            self.enter(type(value).__name__, type(value))
            for suffix, part in parts.items():
                self.visit(name + suffix, part)

    def _note(self, name: str, content: str) -> None:
        self.digests[name] = digest(self.digests.get(name, ""), content)

    def enter(self, name: str, definition: Any) -> None:
        """Visit what a function, class or module holds, unless it is a library's."""
        if id(definition) in self.seen:
            return
        self.seen[id(definition)] = definition
        if isinstance(definition, FunctionType):
            self._visit_closure(definition)
            if is_own(definition):
                self._visit_code(name, definition)
        elif is_own(definition):
            for base in getattr(definition, "__bases__", ()):
                self.enter(base.__name__, base)
            for attribute, member in list(vars(definition).items()):
                if not attribute.startswith(("__", "_abc")) or isinstance(member, FunctionType):
                    self.visit(f"{name}.{attribute}", member)

    def _visit_closure(self, function: FunctionType) -> None:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for variable, cell in cells:
            with suppress(ValueError):  # it has no value yet
                self.visit(variable, cell.cell_contents)

    def _visit_code(self, name: str, function: FunctionType) -> None:
        instructions, words = _read(function.__code__)
        self._note(name, instructions)
        defaults = dict(enumerate(function.__defaults__ or ())) | (function.__kwdefaults__ or {})
        for attribute, value in (defaults | vars(function)).items():
            self.visit(f"{name}'s default {attribute}", value)
        scope = function.__globals__
        for word in words:
            if word in scope and not word.startswith("__"):
                self.visit(word, scope[word])
            if word in os.environ:
                self._note(f"${word}", ascii(os.environ[word]))
            for imported in word, f"{scope.get('__package__')}.{word}":  # inside the function
                if imported != "__main__" and (module := sys.modules.get(imported)):
                    self.enter(imported, module)


class _Hasher(pickle.Pickler):
    """Digests a value's pickle, and leaves the functions and classes inside it to a walk."""

    def __init__(self, walk: _Walk) -> None:
        self._walk, self._hash = walk, hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._write), protocol=5)

    def of(self, value: Any) -> str:
        try:
            self.dump(value)
        except Exception:  # too deep, say; what came before still counts
            self._write(type(value).__qualname__.encode())
        return self._hash.hexdigest()

    def reducer_override(self, part: Any) -> Any:
        try:
            return copyreg.dispatch_table.get(type(part), methodcaller("__reduce_ex__", 5))(part)
        except Exception:  # a lock or a connection, which may refuse in any way
            return str, (type(part).__qualname__,)

    def persistent_id(self, part: Any) -> str | None:
        if type(part) is str:  # pickled in full, it would matter whether equal ones are shared
            return part
        if part is _LEGACY_GENERATOR:
            return ""
        if type(part) in (set, frozenset) and all(type(member) in _PLAIN for member in part):
            return ascii(sorted(map(ascii, part)))  # its own order changes from run to run
        if isinstance(part, FunctionType | ModuleType | type):
            self._walk.enter(getattr(part, "__name__", ""), part)
            return ascii(_label(part))
        return None

    def _write(self, data: Any) -> None:
        self._hash.update(data.raw() if isinstance(data, pickle.PickleBuffer) else data)


def _parts(value: Any) -> dict[str, Any] | None:
    """Return a value's parts, by what follows its name, or None to take it whole."""
    kind, attributes = type(value), getattr(value, "__dict__", {})
    if isinstance(value, dict) or hasattr(kind, "set_index"):  # a pandas data frame has that
        parts = {f"[{key!r}]": part for key, part in value.items() if type(key) in _PLAIN}
        return parts if len(parts) == len(value.keys()) else None
    if isinstance(value, MethodType):
        return {f".{value.__name__}": value.__func__, ".self": value.__self__}
    if isinstance(value, functools.partial):
        return {".func": value.func, ".args": value.args, ".keywords": value.keywords}
    if isinstance(value, property | functools.cached_property):
        return {"()": value.fget if isinstance(value, property) else value.func}
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in attributes:
        return {"()": value.__wrapped__}  # cached or compiled, for instance
    if getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):  # but not its caches
        return {f".{field.name}": getattr(value, field.name) for field in dataclasses.fields(value)}
    if attributes and (kind is SimpleNamespace or all(map(is_own, kind.__mro__[:-1]))):
        return {f".{attribute}": part for attribute, part in attributes.items()}
    return None


def _module(definition: Any) -> ModuleType | None:
    is_module = isinstance(definition, ModuleType)
    return definition if is_module else sys.modules.get(definition.__module__)


def is_own(definition: Any) -> bool:
    """Say whether a function, class or module is from the user's files, script or notebook."""
    if isinstance(definition, FunctionType):
        return not is_library(definition.__code__.co_filename)
    module = _module(definition)
    scope = vars(module) if module else {"__name__": "__main__"}
    return scope.get("__name__") == "__main__" or not is_library(scope.get("__file__"))


def _label(definition: Any) -> tuple[Any, ...]:
    """Name a function, class or module and, if it is a library's, that library's release."""
    name = getattr(definition, "__qualname__", None)
    return (name, () if is_own(definition) else _release(_module(definition)))


@functools.cache
def _release(module: ModuleType | None) -> tuple[Any, ...]:
    name = getattr(module, "__name__", "")
    package = sys.modules.get(name.partition(".")[0])
    if package in (simlab, None):  # a change that matters shows when a chunk is computed again
        return ()
    source = file_digest(vars(module).get("__file__") or "")
    return name, getattr(package, "__version__", None), source


@functools.lru_cache(maxsize=1024)
def _read(code: CodeType) -> tuple[str, tuple[str, ...]]:
    """Return a digest of some code, and the names and strings in it."""
    constants, words = [], list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            constant, inner = _read(constant)
            words += inner
        elif isinstance(constant, str) and constant.replace(".", "").isidentifier():
            words.append(constant)
        constants.append(sorted(map(repr, constant)) if type(constant) is frozenset else constant)
    text = ascii((constants, code.co_names, code.co_varnames, code.co_freevars))
    return digest(code.co_code, text), tuple(dict.fromkeys(words))
