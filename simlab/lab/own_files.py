"""A user's lesson runs in a process of its own, which can be ended if it hangs or is edited."""

import functools
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from pathlib import Path
from typing import Any

from loky.backend import get_context

from simlab.checks import SimlabError
from simlab.engine.workers import process_pool
from simlab.kernels.jit import is_compiling
from simlab.lab import work

_GRACE = 5  # seconds past its own deadline, after which a process is taken to have hung
_LOOK = 0.02  # seconds between looks at the other process
_signals: list[Any] = []  # in the process: the event that says its work is stale


class OwnFile:
    def __init__(self, source: str) -> None:
        self.source = source
        self._turn = threading.Lock()
        self._process: Any = None
        self._loaded = ""  # the version that the process has

    @property
    def version(self) -> str:
        """Text that changes when the file does."""
        try:
            return str(Path(self.source).stat().st_mtime_ns)
        except OSError:  # editors remove a file for a moment as they save it
            return self._loaded

    def answer(self, wanted: work.Wanted, is_stale: Callable[[], bool]) -> Any:
        with self._turn:
            if not self._process or self._loaded != self.version:
                self._start()
            self._stale.clear()
            pending = self._process.submit(_answer, self.source, wanted)
            seconds_left = float(work.MAX_SECONDS + _GRACE)
            while not wait([pending], _LOOK).done:
                seconds_left -= 0 if self._compiling.is_set() else _LOOK
                if is_stale():
                    self._stale.set()
                if self._loaded != self.version:
                    raise work.Stale
                if seconds_left < 0:
                    raise self._stop(f"gave no answer in {work.MAX_SECONDS} seconds")
            if isinstance(pending.exception(), RuntimeError):  # any fault of its own is reworded
                raise self._stop("crashed")
            return pending.result()

    def close(self) -> None:
        if self._process:
            self._process.shutdown(kill_workers=True)
        self._process = None

    def _start(self) -> None:
        self.close()
        self._loaded, self._stale = self.version, get_context().Event()
        self._compiling = get_context().Event()
        self._process = process_pool(1, functools.partial(_listen, self._stale, self._compiling))

    def _stop(self, what: str) -> SimlabError:
        self.close()
        return SimlabError(f"{self.source} {what}. Mend and save it, and the lab reloads it.")


def _listen(stale: Any, compiling: Any) -> None:
    _signals.append(stale)
    threading.Thread(target=_tell_of_compiling, args=[compiling], daemon=True).start()


def _tell_of_compiling(compiling: Any) -> None:
    while True:
        (compiling.set if is_compiling() else compiling.clear)()
        time.sleep(_LOOK)


def _answer(source: str, wanted: work.Wanted) -> Any:
    return work.answer(source, wanted, _signals[0].is_set)
