"""Write files whole, and replace only those that simlab wrote and nobody has changed since."""

import hashlib
import itertools
import logging
import re
import secrets
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from simlab.checks import SimlabError
from simlab.digests import digest, file_digest

LEDGER = ".simlab-files"
_LONGEST_STEM = 120  # bytes


class Folder:
    """A folder in which one job saves its files.

    The folder's ledger has a line for each file written there: the SHA-256 of its content, a digest
    of the job, and its name. A job may replace a file only if all three match. Lines are only ever
    appended, and before the file appears, so that a crash or a second process loses none.

    `job` is any text that is the same when the work is repeated, such as its command.

    Example:
        >>> Folder("figures", "simlab slides galton").save("galton", {".pdf": b"%PDF"})[0].name
        'galton.pdf'
    """

    def __init__(self, path: str | Path, job: str) -> None:
        self.path, self._job = Path(path), digest(job)[:8]
        prepare(self.path)
        with _writing(self.path / LEDGER), (self.path / LEDGER).open("a+b") as ledger:
            ledger.seek(0)
            entries = re.findall(
                rf"(\w{{64}}) {self._job} ([^\r\n]+)", ledger.read().decode(errors="replace")
            )
        self._written: set[tuple[str, str]] = set(entries)

    def free_stem(self, stem: str, suffixes: Collection[str]) -> str:
        """Return the first of `stem`, `stem_2`, ... that this job may use with every suffix."""
        stem = safe_name(stem)
        others = (f"{stem}_{number}" for number in itertools.count(2))
        free = next(
            candidate
            for candidate in itertools.chain([stem], others)
            if all(self._is_free(candidate + suffix) for suffix in suffixes)
        )
        if free != stem:
            kept = next(stem + suffix for suffix in suffixes if not self._is_free(stem + suffix))
            logging.getLogger("simlab").info(
                "Kept %s, which has been edited or comes from elsewhere.", self.path / kept
            )
        return free

    def save(self, stem: str, files: Mapping[str, bytes]) -> list[Path]:
        """Write files, given by their suffixes, under a `free_stem`. Return their paths."""
        stem = self.free_stem(stem, files)
        return [self.write(stem + suffix, [data]) for suffix, data in files.items()]

    def write(self, name: str, parts: Iterable[bytes]) -> Path:
        """Write a file whole or not at all, and return its path. `name` may hold subfolders."""
        path = self.path / name
        draft = path.with_name(f".{secrets.token_hex(8)}.tmp")
        with _writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with draft.open("wb") as file:
                    file.writelines(parts)
                content = _fingerprint(draft)
                self._check(name, content)
                if (content, name) not in self._written:
                    with (self.path / LEDGER).open("ab") as ledger:
                        ledger.write(f"{content} {self._job} {name}\n".encode())
                    self._written.add((content, name))
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
        return path

    def rebuild(self, files: Mapping[str, bytes]) -> list[Path]:
        """Make these the job's only files, under exactly these names, and return their paths.

        What the job wrote before and no longer needs is removed, unless it has been edited. If
        another's file is in the way, nothing is changed.
        """
        for name, data in files.items():
            self._check(name, hashlib.sha256(data).hexdigest())
        paths = [self.write(name, [data]) for name, data in files.items()]
        for name in {name for _, name in self._written} - files.keys():
            path = self.path / name
            if path.resolve().is_relative_to(self.path.resolve()) and self._is_own(name):
                with _writing(path):
                    path.unlink()
                    while (path := path.parent) != self.path and not any(path.iterdir()):
                        path.rmdir()
        return paths

    def _is_own(self, name: str) -> bool:
        return (_fingerprint(self.path / name), name) in self._written

    def _is_free(self, name: str) -> bool:
        path = self.path / name
        return not (path.exists() or path.is_symlink()) or self._is_own(name)

    def _check(self, name: str, content: str) -> None:
        if not (self._is_free(name) or _fingerprint(self.path / name) == content):
            raise SimlabError(
                f"{self.path / name} has been edited or comes from elsewhere, so it is not "
                "replaced. Move it, or choose another folder with --out."
            )


def prepare(folder: Path) -> None:
    """Make the folder, and find out now rather than after the work whether it takes files."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()


def safe_name(text: str) -> str:
    """Return text as a file's name, with no folder in it and room for a suffix."""
    name = re.sub(r"[^\w=,.+-]", "_", text).encode()
    if len(name) <= _LONGEST_STEM:
        return name.decode()
    return f"{name[: _LONGEST_STEM - 9].decode(errors='ignore')}_{digest(name)[:8]}"


def _fingerprint(path: Path) -> str:
    """Return the SHA-256 of an ordinary file, or "" for anything else."""
    return file_digest(path) if path.is_file() and not path.is_symlink() else ""


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_file = isinstance(error, FileExistsError)
        cause = "it is a file, not a folder" if is_file else error.strerror
        raise SimlabError(
            f"Cannot write to {path}: {cause}. Choose another folder with --out."
        ) from None
