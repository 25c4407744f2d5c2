"""Decks, pictures of steps, and the two handouts."""

import re
from pathlib import Path

import pytest
from PIL import Image
from pptx import Presentation
from pypdf import PdfReader
from samples import OWN

from simlab.report.deck import pages

LESSON = '''"""How high does the bar go?

SECRET background.
"""
import simlab
from simlab import lesson

REPS = 10
NOTE = lesson.Note("A misconception.", "SECRET advice.")

class Parameters(lesson.Parameters):
    height: float = lesson.option(7, "The bar's height.", low=-99, high=99)

def compute(p, simulate):
    return simulate(lambda rng: {"mean": rng.normal()})

def explain(p, results):
    return lesson.Message("SECRET title", "SECRET takeaway.")

def before(axes, view):
    axes.set(title="An empty frame", xticks=[], yticks=[])
    return "Nothing <yet> & $5$."

def bar(axes, view):
    axes.set(title="SECRET headline", xticks=[], yticks=[], ylim=(0, 99))
    axes.bar(0, view.p.height * view.value)
    return f"SECRET sentence at {view.value}."

GUESS = lesson.Guess("How high?", lambda view: view.p.height, "SECRET why.", between=(0, 99))
STEPS = [
    lesson.Step("Before", before),
    lesson.Step("The bar", bar, lesson.Control("share", (0.2, 0.5, 1), play=True), GUESS),
]
EXERCISES = [lesson.Exercise("And at 3?", lambda view: "SECRET solution.", {"height": 3})]
'''


@pytest.fixture
def written(cli):
    Path("bar.py").write_text(LESSON)
    Path("mine.py").write_text(OWN)

    def run(line):
        status, out, err = cli(line)
        assert status == 0, err
        return [*map(Path, out.splitlines())]

    return run


def words(slide):
    return " ".join(shape.text for shape in slide.shapes if shape.has_text_frame)


def test_a_deck_asks_before_it_tells_and_takes_the_lessons_settings(written):
    (path,) = written("slides --height -41 bar.py --format pptx")
    assert path.name == "slides_bar_height=-41.pptx"
    deck = Presentation(path)
    assert deck.slide_width / deck.slide_height == pytest.approx(16 / 9)
    question, before, guess, film, answer, takeaway = deck.slides
    assert [slide.shapes.title.text for slide in (question, guess, answer)] == [
        "How high does the bar go?",
        "How high?",
        "The bar",
    ]
    assert "Nothing <yet> & $5$." in words(before)
    assert not re.search("SECRET|41", " ".join(map(words, [question, before, guess])))
    assert ("−41" in words(answer), "SECRET takeaway." in words(takeaway)) == (True, True)
    assert "SECRET advice." in question.notes_slide.notes_text_frame.text

    pictures = [
        shape for slide in deck.slides for shape in slide.shapes if not shape.has_text_frame
    ]
    assert [shape.image.ext for shape in pictures] == ["png", "png", "gif", "png"]
    assert pictures[1].image.blob == pictures[0].image.blob
    assert all(shape.element.nvPicPr.cNvPr.get("descr") for shape in pictures)
    assert pictures[2] in film.shapes


def test_a_pdf_flips_through_a_film_and_holds_a_lesson_that_only_draws(written):
    (path,) = written("slides bar.py mine.py --height=5")
    pages = PdfReader(path).pages
    pictures = [page.get_contents().get_data().count(b" Do") for page in pages]
    assert pictures == [0, 1, 1, 1, 1, 1, 0, 0, 1, 0]
    assert "SECRET advice." in pages[0].annotations[0].get_object()["/Contents"]


def test_each_step_is_a_picture_and_each_that_moves_a_film(written, cli):
    names = [path.name for path in written("slides bar.py --format svg")]
    assert names == ["bar_1_before.svg", "bar_2_the-bar.svg"]
    (path,) = written("slides bar.py --format gif")
    with Image.open(path) as film:
        assert (film.n_frames, film.convert("RGB").getpixel((0, 0))) == (3, (255, 255, 255))
    assert "none moves" in cli("slides mine.py --format gif")[2]


def test_only_the_teachers_handout_has_answers(written):
    teacher, student = (
        written(f"report bar.py --height 41.5 {version}")[0].read_text(encoding="utf-8")
        for version in ("", "--student")
    )
    secrets = set(re.findall(r"SECRET \w+", LESSON)) - {"SECRET title"}
    assert set(re.findall(r"SECRET \w+", teacher)) == secrets
    assert ("SECRET" in student, student.count("<img")) == (False, 1)
    assert all(text in student for text in ("How high?", "And at 3?", "--height 3"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("slides bar.py mine.py --height 100", "bar: --height: 100 is out of range"),
        ("slides mine.py --height 1", "No such option"),
        ("slides all --n 5", "No such option"),
        ("report galten", "Did you mean 'galton'"),
    ],
)
def test_bad_input_writes_nothing(written, cli, line, message):
    status, _, err = cli(line)
    assert (status, message in err, Path("figures").exists()) == (2, True, False)


@pytest.mark.parametrize("text", ["word " * 300, "長い文章" * 100])
def test_long_text_shrinks_to_fit_its_box(text):
    box = pages.STEP.body
    (block,) = pages.typeset([pages.Paragraph(text, pages.STEP.body_style)], box)
    assert block.height <= box.height
    assert "".join(block.lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(len, block.lines)) * block.style.size / 72 < 2 * box.width
