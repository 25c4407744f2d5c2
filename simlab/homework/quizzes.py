"""The homework as a quiz for Moodle or Canvas, with one question for each data set.

Neither can give a named student a chosen question, so these are anonymous versions, of which each
student is dealt one at random.
"""

import io
import zipfile
from collections.abc import Iterator

import numpy as np

from simlab.digests import digest
from simlab.homework.assignment import QUESTIONS, Assignment, shown
from simlab.homework.flaws import FLAWS, LETTERS
from simlab.homework.key import Key
from simlab.homework.pages import render

_CHOICES = 10  # in a menu of numbers


def files(key: Key) -> dict[str, bytes]:
    """Return Moodle's XML file and Canvas's QTI 1.2 package, by name."""
    quiz = f"simlab_{digest(f'{key.seed} quiz')}"
    data = [f"data/{digest(f'{key.seed} {work.folder}')}/data.csv" for work in key.assignments]
    menus = [dict(_menus(key, work)) for work in key.assignments]
    versions = [*zip(key.assignments, data, menus, strict=True)]
    package = {
        "imsmanifest.xml": render("manifest.xml", quiz=quiz, data=data),
        f"{quiz}/{quiz}.xml": render("canvas.xml", quiz=quiz, title=key.title, versions=versions),
        **{path: work.sample.csv for work, path, _ in versions},
    }
    return {"moodle.xml": render("moodle.xml", key=key), "canvas.zip": _zipped(package)}


def _menus(key: Key, work: Assignment) -> Iterator[tuple[str, tuple[list[str], int]]]:
    """Yield each question's choices, and the index of the right one.

    A Canvas question can hold several menus, but only one typed number. The right number is at a
    random place among evenly spaced ones, so a menu does not give it away.
    """
    rng = np.random.default_rng([key.seed, int(digest(work.folder), 16)])
    for question in QUESTIONS:
        if asked := work.calculations.get(question):
            right = int(rng.integers(_CHOICES))
            step = asked.tolerance * rng.uniform(2.5, 5)
            values = asked.answer + step * (np.arange(_CHOICES) - right)
            yield question, ([*map(shown, values.tolist())], right)
        else:
            choices = [f"{letter}. {name}" for name, letter in LETTERS.items()]
            yield question, (choices, [*FLAWS].index(work.flaw.name))


def _zipped(contents: dict[str, bytes]) -> bytes:
    """Return an archive with no dates in it, so that a rerun writes the same bytes."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, data in contents.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return file.getvalue()
