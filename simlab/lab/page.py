"""The page's own files. The lab and the site differ only in where its documents come from."""

from importlib import resources

from simlab.report import html

_SHARED = ("dom", "guess", "drag", "stage", "ending", "map", "app")


def static(name: str) -> str:
    return (resources.files("simlab.lab") / "static" / name).read_text(encoding="utf-8")


def script(*sources: str) -> str:
    """Return one plain script, since a page opened from a folder may not load modules."""
    *first, app = (static(f"{name}.js") for name in _SHARED)
    return "\n".join(['"use strict";', *first, *sources, app])


def stylesheet() -> str:
    return html.stylesheet() + static("lab.css")
