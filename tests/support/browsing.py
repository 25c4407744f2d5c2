"""What the tests of the lab and of the site share."""

MARKUP = '<img src=x onerror="window.ran=1"></script>'

# A user's lesson with every kind of step, whose words try to be markup
LESSON = f'''"""Is it mine? {MARKUP}

Background {MARKUP}
"""
import simlab
from simlab import lesson, plot

class Parameters(lesson.Parameters):
    n: int = lesson.option(12, "Points.", label="Points", low=3, high=100)
    sd: float = lesson.option(1.0, "Their noise.", low=0.1, high=4)

    def check(self):
        if self.n * self.sd > 100:
            raise simlab.SimlabError("That is too much noise for so many points.")

def compute(p, simulate):
    return simulate(simlab.Design(simlab.LinearModel((0, 1)), p.n, ["classical"]))

def explain(p, results):
    return lesson.Message("Title", {MARKUP!r})

def points(view):
    rng = view.rng()
    x = rng.uniform(view.p.n, high=10)[0]
    return x, 2 + x / 2 + rng.normal(view.p.n)[0]

def cloud(axes, view):
    plot.sample(axes, *points(view))
    axes.set(xlim=(0, 10), ylim=(0, 10), title="Cloud")
    return {MARKUP!r}

GAME = lesson.Guess(
    "Which?", lambda view: view.value, "So.", choices=[*"abcd"], grid=(2, 2), rounds=True
)
STEPS = [
    lesson.Step("Line", cloud, drag=lesson.Drag("line", points), resample=True),
    lesson.Step("Point", cloud, drag=lesson.Drag("point", points)),
    lesson.Step({MARKUP!r}, cloud, lesson.Control("round", [1, 2], start=1), GAME),
]
EXERCISES = [lesson.Exercise({MARKUP!r}, lambda view: f"n is {{view.p.n}}", {{"n": 5}})]
REPS = 500
'''


def ready(page):
    page.wait_for_selector("body[data-state=ready]")
    return page


def visit(page, address):
    page.goto("about:blank")
    page.goto(address)
    return ready(page)


def press(page, key="PageDown"):
    page.keyboard.press(key)
    return ready(page).url.partition("#")[2]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
