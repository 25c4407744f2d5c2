"""The page's own files. The lab and the site differ only in where its documents come from."""

import base64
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
    return "".join(
        [
            _font("Regular", "400 500"),
            _font("Bold", "600 700"),
            html.stylesheet(),
            static("lab.css"),
        ]
    )


def _font(style: str, weights: str) -> str:
    """Return the rule that gives the page the figures' own font."""
    file = resources.files("simlab.plot") / "fonts" / f"OpenSans-{style}.woff2"
    url = f"data:font/woff2;base64,{base64.b64encode(file.read_bytes()).decode()}"
    return f"@font-face {{ font-family: Figures; font-weight: {weights}; src: url({url}); }}\n"
