"""The built site, from a folder and from a web host, on a phone and on a laptop."""

import functools
import http.server
import json
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from browsing import LESSON, MARKUP, fits_the_screen, press, ready, visit
from samples import OWN

import simlab
from simlab.lab.site import write_site
from simlab.lesson.experiment import load
from simlab.lesson.lecture import Lecture

REPS = 2000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("host")
    (root / "mine.py").write_text(LESSON)
    sources = ["lognormal-sums", str(root / "mine.py")]
    lectures = [Lecture(load(source), reps=REPS) for source in sources]
    return write_site(lectures, root / "stats 101" / "sim", 1, tell=print).parent


@pytest.fixture(scope="module")
def hosted(folder):
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder.parents[1])
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), files) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/stats%20101/sim/"
        server.shutdown()


@pytest.fixture
def url(folder):
    return (folder / "index.html").as_uri()


def picture(page):
    image = page.locator(".stage img")
    image.evaluate("image => image.decode()")
    assert image.get_attribute("alt")
    assert fits_the_screen(page)
    return image.get_attribute("src")


@pytest.mark.parametrize("width", [375, 1280])
@pytest.mark.parametrize("place", ["url", "hosted"])
def test_a_student_goes_through_a_lesson(open_page, request, place, width):
    page = visit(open_page(width), request.getfixturevalue(place))
    use = page.tap if width < 500 else page.click
    use(".card")
    use("text=Begin")
    first = picture(ready(page))
    page.fill("#control", "0")
    page.wait_for_selector(f".stage img:not([src='{first}'])")

    use("#next")
    use("text=A symmetric bell")
    assert "lopsided" not in page.get_attribute(".stage img", "alt")
    use("text=Show me")
    if (place, width) != ("url", 375):  # one student watches the years pile up, and the rest skip
        ready(page).keyboard.press("PageDown")
    page.wait_for_selector(".verdict")
    assert page.inner_text(".slider output") == "2,000"
    assert "A symmetric bell" in page.inner_text(".yours")
    assert "still lopsided" in page.inner_text(".truth")

    use("#trail a >> nth=3")
    page.fill(".ask input", "3")
    use("text=Show me")
    run = simlab.run("lognormal-sums", reps=REPS)
    years = round(1000 * run.results.theory("normal", "above_0.001", terms=20))
    assert f"{years} years" in page.inner_text(".truth")
    picture(page)

    use("#trail a >> nth=-1")
    page.wait_for_selector(".panels img")
    assert page.text_content("#takeaway") == run.message.takeaway
    assert page.text_content("#command") == run.command
    assert "about 140" not in page.inner_text("main")
    use("text=Show the answer")
    page.wait_for_selector("text=about 140 claims")
    page.reload()
    assert "You: 3 years" in ready(page).inner_text(".guesses")
    assert fits_the_screen(page)


def test_the_keys_go_on_after_a_click_and_never_skip_an_answer(open_page, url):
    page = visit(open_page(), f"{url}#lognormal-sums/2")
    page.click("text=A symmetric bell")
    page.wait_for_selector(".ask input:focus", state="detached")
    assert press(page, "ArrowRight").startswith("lognormal-sums/2/answer")
    visit(page, f"{url}#lognormal-sums/2/answer?stop=2")  # as if reloaded in the middle of the film
    press(page)
    assert "A symmetric bell" in page.inner_text(".yours")

    visit(page, f"{url}#mine/2").click("#present")
    page.wait_for_selector("#present:focus", state="detached")
    assert press(page, " ") == "mine/3"
    page.go_back()
    page.wait_for_selector(".presenting .sketch")


def test_a_phone_on_its_side_shows_the_whole_picture(open_page, url):
    page = visit(open_page(667, 375), f"{url}#lognormal-sums/1")
    bottom = page.locator("#turn").bounding_box()["y"]
    for part in ".stage img", "#control":
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] <= bottom
    assert fits_the_screen(page)


def test_the_pages_line_is_that_of_ols(open_page, url):
    page, rng = visit(open_page(), url), np.random.default_rng(1)
    for n, offset in (2, 0), (3, 1), (12, -5), (200, 1e6):
        x, y = offset + rng.normal(size=(2, n))
        line = page.evaluate("([x, y]) => leastSquares(x, y)", [x.tolist(), y.tolist()])
        assert [line["intercept"], line["slope"]] == pytest.approx(simlab.ols(y, x).coef, rel=1e-7)


def numbers(page):
    return [float(x) for x in re.findall(r"-?[\d.]*\d", page.text_content(".sketch .title"))]


def test_a_line_and_a_point_can_be_dragged(open_page, url):
    page = visit(open_page(375), f"{url}#mine/1")
    lecture = simlab.Generator(1, 1)
    x = lecture.uniform(12, high=10)[0]
    y = 2 + x / 2 + lecture.normal(12)[0]
    assert numbers(page) == [pytest.approx(np.sum((y - 5) ** 2), abs=0.06)]  # a level line
    page.tap(".sketch", position={"x": 330, "y": 85})
    (tilted,) = numbers(page)
    page.focus(".handle")
    for _ in range(15):
        page.keyboard.press("ArrowDown")
    assert numbers(page)[0] < tilted < np.sum((y - 5) ** 2)
    assert press(page) == "mine/1"  # the first press shows the best line
    assert numbers(page)[1] == pytest.approx(np.sum(simlab.ols(y, x).resid ** 2), abs=0.06)
    page.click("text=New sample")
    page.wait_for_selector("text=Show the best line")

    visit(page, f"{url}#mine/2")
    slopes = [simlab.ols(y[:end], x[:end]).coef[1] for end in (12, 11)]
    assert numbers(page) == pytest.approx(slopes, abs=0.001)
    page.tap(".sketch", position={"x": 350, "y": 215})
    assert numbers(page)[0] < slopes[0] - 0.1


def test_a_game_asks_each_round_and_a_users_words_stay_text(open_page, url):
    page = visit(open_page(375), f"{url}#mine/3")
    assert MARKUP in page.inner_text("h1")
    for choice, score in (1, "1 right out of 1"), (0, "1 right out of 2"):
        page.locator(".cells input").nth(choice).tap()
        page.tap("text=Show me")
        page.wait_for_selector(f"text={score}")
        assert page.inner_text(".sentence") == MARKUP
        assert page.locator(".cells > *").nth(choice).get_attribute("class") == "guessed"
        asked = page.url.partition("#")[2].replace("/answer", "")
        assert press(page, "PageUp") == asked  # the same round
        press(page)
        page.tap("text=Play again")
    assert ready(visit(page, f"{url}#mine/explore")).inner_text("main").count(MARKUP) == 4


def test_rebuilding_replaces_only_what_simlab_wrote(cli):
    Path("mine.py").write_text(OWN)
    assert cli("site mine.py --out web")[:2] == (0, f"{Path('web/index.html')}\n")
    Path("web/notes.txt").write_text("mine")
    before = set(Path("web").rglob("*.js"))
    assert cli("site mine.py --out web --seed 2")[0] == 0
    after = set(Path("web").rglob("*.js"))
    assert (len(after), after & before) == (len(before), set())
    assert Path("web/notes.txt").read_text() == "mine"
    (lesson,) = Path("web/lessons").glob("*.js")
    assert json.loads(lesson.read_text().split(", ", 1)[1][:-2])["summary"]["image"]

    Path("web/index.html").write_text("my course page")
    status, _, err = cli("site mine.py --out web")
    assert (status, "index.html has been edited" in err) == (2, True)
    assert Path("web/index.html").read_text() == "my course page"


def test_a_link_wins_over_a_control_that_is_about_to_write_the_address(open_page, url):
    page = visit(open_page(), f"{url}#lognormal-sums/1")
    page.evaluate(
        """() => {
            const slider = document.getElementById("control");
            slider.value = 0;
            slider.dispatchEvent(new Event("input"));
            setTimeout(() => document.querySelectorAll("#trail a")[3].click());
            for (const due = performance.now() + 200; performance.now() < due; ); // so both are due
            return new Promise((done) => setTimeout(done, 200));
        }"""
    )
    assert page.evaluate("location.hash") == "#lognormal-sums/4"
