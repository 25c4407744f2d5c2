"""See which of the user's files a trial reads, through Python's audit hooks."""

import functools
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from simlab.engine.inputs import is_library

_MACHINE_CODE = (".nbi", ".nbc")  # Numba's cache, which whoever first needs a kernel reads
_opened: ContextVar[dict[str, bool] | None] = ContextVar("opened", default=None)  # read or written


@contextmanager
def reading() -> Iterator[set[str]]:
    """Yield a set that, on leaving, holds the user's files that this thread has read meanwhile."""
    _listen()
    files: set[str] = set()
    opened: dict[str, bool] = {}
    token = _opened.set(opened)
    try:
        yield files
    finally:
        _opened.reset(token)
    files.update(file for file, is_input in opened.items() if is_input)


@functools.cache
def _listen() -> None:
    sys.addaudithook(_note_file)  # once, since a hook cannot be removed


def _note_file(event: str, args: tuple[Any, ...]) -> None:
    if event not in ("open", "sqlite3.connect") or (opened := _opened.get()) is None:
        return
    if isinstance(args[0], int) or is_library(str(path := Path(os.fsdecode(args[0])).absolute())):
        return
    if path.suffix in _MACHINE_CODE:
        return
    is_input = event != "open" or not args[2] & (os.O_WRONLY | os.O_RDWR)
    if path.parent.name == "__pycache__":
        if not (is_input and path.suffix == ".pyc"):
            return
        path = Path(source_from_cache(str(path)))
    # A relative name stays true when the folder is moved, and on a cluster's workers.
    opened.setdefault(str(path).removeprefix(f"{Path.cwd()}{os.sep}"), is_input)
