"""A lesson as slides: its question, each guess and step, and the takeaway."""

import re
import string
from collections.abc import Iterator, Mapping
from typing import Any

from simlab.lesson.frames import Question
from simlab.lesson.lecture import Lecture, Slider
from simlab.lesson.steps import Step
from simlab.plot.slide import render
from simlab.plot.style import BLUE, GREY
from simlab.report.deck import pictures
from simlab.report.deck.pages import GUESS, POSTER, QUESTION, STEP, TAKEAWAY, Page, Paragraph, Style
from simlab.report.digits import number

COURSE = "Linear regression by simulation"
_FLIPPED, _ROUNDS = 4, 3  # the most stops of a film, and of a game, that get slides of their own
_FILMED = 11  # the most frames of a film in a deck
_WORD, _SENTENCE_END = re.compile(r"\w+"), re.compile(r"(?<=[.?!]) (?=[A-Z])")
_LABEL, _CALL = Style(16, GREY, True, heading=True), Style(20, "#9A6700", True, heading=True)
_ANSWER = Style(32, BLUE, True)


def slides(lecture: Lecture, films: bool) -> list[Page]:
    """Return a lesson's slides.

    Args:
        lecture: The lesson with its settings.
        films: Whether a step that plays becomes a GIF. Otherwise it gets a slide at several stops.
    """
    experiment, message, note = lecture.experiment, lecture.message, lecture.experiment.note
    advice = [f"The misconception: {note.misconception}", note.say] if note else []
    opening = Page(
        QUESTION,
        experiment.question,
        [Paragraph(experiment.topic, QUESTION.body_style)] * (experiment.path is None),
        _notes(*advice, f"These numbers come from: {lecture.command()}"),
    )
    pages = [page for step in experiment.steps for page in _step_pages(lecture, step, films)]
    if not pages:  # a lesson with only `draw`
        figure = pictures.still(lecture.figure(), message.title)
        pages = [Page(POSTER, experiment.question, [], message.takeaway, picture=figure)]
    closing = Page(
        TAKEAWAY,
        "The takeaway",
        [Paragraph(text, TAKEAWAY.body_style) for text in _SENTENCE_END.split(message.takeaway)],
        _notes(*advice[1:], experiment.background, *message.notes),
    )
    return [opening, *(page._replace(footer=experiment.question) for page in [*pages, closing])]


def _step_pages(lecture: Lecture, step: Step, films: bool) -> Iterator[Page]:
    slider = lecture.slider(step)
    start = slider.start if slider else None
    if slider and step.ask and step.ask.rounds:
        for value in _spread(slider, _ROUNDS):
            question = lecture.question(step, value)
            yield from filter(None, [question and _guess_page(question)])
            yield _still_page(lecture, step, value, question)
        return
    if question := lecture.question(step):
        yield _guess_page(question)
    values = [start]
    if slider and slider.play and films:
        yield _film_page(lecture, step, slider)
    elif slider and slider.play:
        values = _spread(slider, _FLIPPED)
    for value in values:
        yield _still_page(lecture, step, value, question if value == start else None)


def _spread(slider: Slider, count: int) -> list[Any]:
    """Return stops from first to last at even steps, with the start in place of its nearest."""
    stops = list(slider.stops)
    places = {round(i * (len(stops) - 1) / (count - 1)) for i in range(count)}
    start = stops.index(slider.start)
    nearest = min(places, key=lambda place: abs(place - start))
    return [stops[place] for place in sorted(places - {nearest} | {start})]


def _guess_page(question: Question) -> Page:
    options = [Paragraph(text, GUESS.body_style) for text in prompts(question)]
    # The class has read the sentence of the step before, but not that of the guess's own picture.
    context = question.picture.sentence if question.guess.picture else ""
    return Page(
        GUESS,
        question.text,
        [Paragraph(context, STEP.body_style), Paragraph("YOUR GUESS", _CALL), *options],
        _notes(
            "Have everyone commit to a guess before you go on.",
            f"The answer: {question.answer}. {question.why}",
        ),
        picture=pictures.still(question.picture.figure, question.picture.alt),
    )


def prompts(question: Question) -> list[str]:
    """Return the lettered choices of a guess, or one line that says what to pick from."""
    guess = question.guess
    if question.between:
        low, high = (number(end, guess.decimals) for end in question.between)
        unit = guess.unit if guess.unit in ("", "%") else f" {guess.unit}"
        return [f"Pick a number from {low} to {high}{unit}."]
    if guess.grid:
        return [f"Pick one of the {len(guess.choices)}."]
    lettered = zip(string.ascii_uppercase, guess.choices, strict=False)
    return [f"{letter}.  {choice}" for letter, choice in lettered]


def _still_page(lecture: Lecture, step: Step, value: Any, question: Question | None) -> Page:
    frame, slider = lecture.frame(step, value), lecture.slider(step)
    setting = f"{slider.label}: {slider.stops[value]}" if slider else ""
    body = [Paragraph(setting, _LABEL), Paragraph(frame.sentence, STEP.body_style)]
    notes = [frame.sentence]
    if question:
        size = _ANSWER.size if question.between else GUESS.body_style.size
        answer = Paragraph(question.answer, _ANSWER._replace(size=size))
        body[:0] = Paragraph("The answer", _LABEL), answer, Paragraph(question.why, STEP.body_style)
        notes.insert(0, f"Ask who guessed nearest. {question.why}")
    picture = pictures.still(frame.figure, frame.alt)
    return Page(STEP, step.title, body, _notes(*notes), picture=picture)


def _film_page(lecture: Lecture, step: Step, slider: Slider) -> Page:
    first, *_, last = [*slider.stops.values()] * 2
    body = [Paragraph(slider.label, _LABEL), Paragraph(f"From {first} to {last}", STEP.body_style)]
    notes = "This plays by itself, over and over. Ask what changes and what holds still."
    stops = {value: slider.stops[value] for value in _spread(slider, _FILMED)}
    film = _film(lecture, step, slider._replace(stops=stops))
    return Page(STEP, step.title, body, notes, picture=film)


def _film(lecture: Lecture, step: Step, slider: Slider) -> pictures.Picture:
    frames = (
        (lecture.frame(step, value).figure, f"{slider.label}: {words}")
        for value, words in slider.stops.items()
    )
    alt = f"{step.title}, in motion. {slider.label}: {', then '.join(slider.stops.values())}."
    return pictures.film(frames, len(slider.stops), alt)


def _notes(*paragraphs: str) -> str:
    return "\n\n".join(" ".join(text.split()) for text in paragraphs if text)


def step_pictures(lecture: Lecture, format: str) -> dict[str, bytes]:
    """Return a PNG or SVG file for each step, or a GIF for each that moves, by their names' ends.

    The steps that move are those that play or, in a lesson with none, all that have a control.
    """
    steps = {
        f"_{place}_{'-'.join(_WORD.findall(step.title.lower()))[:40]}.{format}": step
        for place, step in enumerate(lecture.experiment.steps, 1)
    }
    if format != "gif":
        stills: Mapping[str, Step | None] = steps or dict.fromkeys([f"_1.{format}"])
        return {name: render(lecture.frame(step).figure, format) for name, step in stills.items()}
    sliders = {name: slider for name, step in steps.items() if (slider := lecture.slider(step))}
    playing = {name: slider for name, slider in sliders.items() if slider.play} or sliders
    return {name: _film(lecture, steps[name], slider).data for name, slider in playing.items()}
