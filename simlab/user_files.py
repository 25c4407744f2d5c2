"""Run a user's Python file, and say which of its lines a fault came from."""

import importlib.util
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from simlab.checks import SimlabError


def import_file(path: Path) -> ModuleType:
    """Execute a user's Python file, and return it as a module."""
    spec = importlib.util.spec_from_file_location(f"simlab_user_{path.stem}", path)
    if not (path.is_file() and spec and spec.loader):
        raise SimlabError(f"There is no Python file {path}. Check the path.")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    # Not through the loader, whose cached bytecode can miss an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), module.__dict__)
    return module


@contextmanager
def without_bytecode() -> Iterator[None]:
    """Cache nothing that is imported inside, so that a later edit to it is never missed."""
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        yield
    finally:
        sys.dont_write_bytecode = before


@contextmanager
def locating_faults(source: str | Path) -> Iterator[None]:
    """Turn what goes wrong inside into a `SimlabError` that names the line of the file `source`.

    Nothing is changed if `source` is not a Python file, or for a refusal that the file raises.

    Example:
        >>> with locating_faults("mine.py"):  # doctest: +SKIP
        ...     simlab.run("mine.py")
        SimlabError: mine.py, line 12: Unknown method 'HC9'. ...
    """
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, MemoryError) or Path(source).suffix.lower() != ".py":
            raise
        lines = _lines(error, Path(source))
        line = next(filter(None, reversed(lines)), None)
        where = f"{source}, line {line}" if line else source
        if not isinstance(error, SimlabError):
            missing = isinstance(error, ModuleNotFoundError)
            remedy = "Install it with pip, or mend its name" if missing else "Mend the file"
            raise SimlabError(f"{where}: {type(error).__name__}: {error}. {remedy}.") from None
        if line and not lines[-1]:
            raise SimlabError(f"{where}: {error}") from None
        raise


def _lines(error: BaseException | None, path: Path) -> list[int | None]:
    """Return each frame's line if it is in this file, down to the error that this one rewords."""
    if error is None:
        return []
    frames = traceback.extract_tb(error.__traceback__)
    lines = [
        frame.lineno if Path(frame.filename).resolve() == path.resolve() else None
        for frame in frames
    ]
    return lines if lines and lines[-1] else lines + _lines(error.__context__, path) + [None]
