"""Report bad input without a traceback."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
