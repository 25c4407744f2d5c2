"""Each student's question sheet and worked solution, as pages that need no other file."""

import base64
from typing import Any

import jinja2
from markupsafe import Markup

from simlab.checks import printable
from simlab.homework import picture
from simlab.homework.assignment import QUESTIONS, Assignment, shown
from simlab.homework.flaws import FLAWS, LETTERS
from simlab.homework.key import Key

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=lambda value: printable(value) if type(value) is str else value,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {"FLAWS": FLAWS, "LETTERS": LETTERS, "QUESTIONS": QUESTIONS, "frame": picture}
_TEMPLATES.filters |= {
    "shown": shown,
    "base64": lambda data: Markup(base64.b64encode(data).decode()),
    "sentence": lambda words: words[:1].upper() + words[1:],
}


def render(template: str, **values: Any) -> bytes:
    """Fill in a template. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(values).encode()


def paths(assignment: Assignment) -> dict[str, str]:
    """Return where a student's pages go, within the homework's folder."""
    return {
        "sheet": f"students/{assignment.folder}/questions.html",
        "solution": f"solutions/{assignment.folder}.html",
    }


def files(key: Key) -> dict[str, bytes]:
    """Return everyone's data, sheet and solution, by path."""
    found = {}
    for work in key.assignments:
        found[work.file] = work.sample.csv
        for page, path in paths(work).items():
            found[path] = render(f"{page}.html", title=key.title, work=work)
    return found
