"""Report bad input, and faults in a user's own file, without a traceback."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from simlab.checks import SimlabError, printable


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (SimlabError, MemoryError) as error:
        short = "There is not enough memory. Use a smaller sample or fewer --threads."
        print(
            f"Error: {short if isinstance(error, MemoryError) else printable(str(error))}",
            file=sys.stderr,
        )
        raise SystemExit(2) from None


@contextmanager
def blaming(source: str) -> Iterator[None]:
    """Turn what goes wrong while a user's file runs into a message that names its line."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, MemoryError) or not source.lower().endswith(".py"):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [
            it.lineno for it in frames if Path(it.filename).resolve() == Path(source).resolve()
        ]
        where = f"{source}, line {lines[-1]}" if lines else source
        if isinstance(error, SimlabError):
            raise SimlabError(f"{where}: {error}" if lines else error) from None
        raise SimlabError(f"{where}: {type(error).__name__}: {error}. Mend the file.") from None
