"""Short fingerprints, by which to tell whether something has changed."""

import hashlib
from pathlib import Path

Digests = dict[str, str]  # by the name of what was digested


def digest(*parts: str | bytes) -> str:
    """Return 20 hexadecimal digits that change whenever any part does."""
    joined = b"\0".join(part.encode() if isinstance(part, str) else part for part in parts)
    return hashlib.sha256(joined).hexdigest()[:20]


def file_digest(file: str | Path) -> str:
    """Return the SHA-256 of a file's content, or "" if it cannot be read."""
    try:
        with Path(file).open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return ""


def differences(before: Digests, after: Digests) -> list[str]:
    """Return the names of the parts that have changed, come or gone."""
    return [name for name in before | after if before.get(name) != after.get(name)]
