"""The course as static files: the lab's own page, with every frame computed ahead."""

import functools
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simlab.checks import MAX_SEED, SimlabError
from simlab.digests import digest
from simlab.engine.workers import process_pool
from simlab.lab import course, page, pictures
from simlab.lab.course import Document
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture
from simlab.report.files import Folder
from simlab.user_files import locating_faults

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SAMPLES = 4  # of each step that offers new ones


def write_site(
    lectures: Sequence[Lecture], out: Path, processes: int, tell: Callable[[str], None]
) -> Path:
    """Write the site into `out`, and return its index. `tell` hears of each finished lesson."""
    names = [lecture.experiment.name for lecture in lectures]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise SimlabError(f"Two lessons are named {twice}. Rename your file, or leave one out.")
    folder, files, lessons = Folder(out, "site"), dict[str, bytes](), []
    for lesson, own_files in _built(lectures, processes):
        lessons.append(lesson)
        files |= own_files
        tell(lesson["name"])
    contents = f"const SAMPLES = {SAMPLES};\nconst COURSE = {json.dumps(lessons)};"
    script = page.script(contents, page.static("stored.js"))
    index = page.static("index.html")
    for name, text in {"lab.js": script, "lab.css": page.stylesheet()}.items():
        index = index.replace(name, _keep(files, "", text.encode(), Path(name).suffix))
    folder.rebuild(files | {"index.html": index.encode()})
    return out / "index.html"


def _built(lectures: Sequence[Lecture], processes: int) -> Iterator[Any]:
    """Build the lessons in order. Matplotlib holds the GIL, so several take processes."""
    jobs = [
        (lecture.experiment.source, dict(lecture.parameters), lecture.reps, lecture.seed)
        for lecture in lectures
    ]
    if (count := min(processes, len(jobs))) == 1:
        yield from (_build(processes, job) for job in jobs)
        return
    pool = process_pool(count)
    try:
        pending = [pool.submit(_build, processes // count, job) for job in jobs]
        yield from (lesson.result() for lesson in pending)
    finally:
        pool.shutdown(kill_workers=True)


def _build(
    threads: int, job: tuple[str, Mapping[str, Any], float, int]
) -> tuple[Document, dict[str, bytes]]:
    """Return a lesson's entry in the map, and its files."""
    source, settings, reps, seed = job
    files: dict[str, bytes] = {}

    def publish(figure: "Figure") -> str:
        return _keep(files, "pictures/", pictures.encode(figure, "webp"), ".webp")

    with locating_faults(source), redirect_stdout(sys.stderr):
        lecture_for = functools.partial(Lecture, load(source), settings, reps=reps, threads=threads)
        samples = [lecture_for(seed=(seed + i) % (MAX_SEED + 1)) for i in range(SAMPLES)]
        lecture, outline = samples[0], course.outline(samples[0])
        frames = [
            [
                [course.frame(sample, step, stop, publish) for stop in range(len(shown["stops"]))]
                for sample in samples[: SAMPLES if step.resample else 1]
            ]
            for step, shown in zip(lecture.experiment.steps, outline["steps"], strict=True)
        ]
        summary = course.summary(lecture, publish) | {"panels": course.panels(lecture, publish)}
        answers, cover = course.answers(lecture), course.cover(lecture, publish)
    body = json.dumps({"frames": frames, "summary": summary, "answers": answers}, allow_nan=False)
    script = f"receive({json.dumps(outline['name'])}, {body});".encode()
    return outline | {"cover": cover, "script": _keep(files, "lessons/", script, ".js")}, files


def _keep(files: dict[str, bytes], folder: str, content: bytes, suffix: str) -> str:
    """File content under its digest, so that no browser can show a stale copy."""
    files[name := f"{folder}{digest(content)[:12]}{suffix}"] = content
    return name
