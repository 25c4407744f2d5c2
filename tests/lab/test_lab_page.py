"""The lab's page in a real browser, against its real server."""

import re
import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from browsing import LESSON, MARKUP, fits_the_screen, press, ready, visit

from simlab.lab import work
from simlab.lab.own_files import OwnFile


@contextmanager
def lab(file):
    line = [sys.executable, "-m", "simlab", "lab", str(file), "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)


@pytest.fixture(scope="module")
def url(serving, tmp_path_factory):
    (file := tmp_path_factory.mktemp("lab") / "mine.py").write_text(LESSON)
    with serving({"mine": OwnFile(str(file))}) as port, pytest.MonkeyPatch.context() as patch:
        patch.setattr(work, "_FULL_SECONDS", 1e-3)  # so that a full pass is as short as a quick one
        yield f"http://127.0.0.1:{port}/"


def settled(page, state="full"):
    page.wait_for_selector(f"[data-pass={state}]")
    return [page.get_attribute("#figure", "src"), *map(page.text_content, ["#table", "#command"])]


def enter(page, name, text):
    page.fill(f"#set-{name}", text)
    page.keyboard.press("Enter")


def test_a_whole_lesson_by_clicker(open_page, url):
    page = open_page()
    page.goto(url)  # and leave the map before it has drawn every cover
    page.click("text=regression to the mean >> nth=-1")
    page.wait_for_selector(".opening")
    keys = iter(["PageDown", " ", "ArrowRight", "ArrowDown"] * 9)
    seen = []
    while not seen or seen[-1] != "explore":
        seen.append(re.sub(r"^.*?/|\?.*", "", press(page, next(keys))))
        if seen[-1] == "2":
            assert "60" not in page.inner_text("main") + page.get_attribute(".stage img", "alt")
        if seen[-1] == "2/answer":
            assert "60 marks" in page.inner_text(".truth")
    assert [*dict.fromkeys(seen)] == [*"12", "2/answer", *"345", "5/answer", "6", "explore"]
    assert seen.count("3") >= 2  # the second press plays
    assert press(page, "PageUp").endswith("/6")
    page.reload()
    assert "A real season" in ready(page).inner_text("h1")


def test_explore_changes_the_page_and_its_address_and_command_repeat_it(open_page, url, cli):
    page = open_page(permissions=["clipboard-read", "clipboard-write"])
    before = settled(visit(page, f"{url}#correlation?n=50"))  # an address with no step in it
    assert "--n 50 " in before[2]
    slider = page.get_by_role("slider").first
    page.fill("#set-n", "40")  # typed, and then straight to the slider
    slider.click(position={"x": 150, "y": 15})
    page.wait_for_url(re.compile(f"n={page.input_value('#set-n')}$"))
    after = settled(page)
    assert f"--n {page.input_value('#set-n')} " in after[2]
    assert page.input_value("#set-n") not in ("40", "50")
    assert settled(visit(page, page.url)) == after

    page.click("text=Copy command")
    page.wait_for_selector("text=Copied")
    status, out, _ = cli(shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:])
    assert (status, page.text_content("#takeaway") in out) == (0, True)

    slider.focus()
    page.keyboard.press("r")
    assert "--n 300 " in settled(page)[2]
    assert slider.evaluate("slider => slider === document.activeElement")


def test_a_burst_of_slider_events_ends_on_the_last(open_page, url):
    settled(page := visit(open_page(), f"{url}#correlation"))
    page.get_by_role("slider").first.evaluate(
        """async (slider) => { for (let i = 0; i < 60; i++) {
            slider.value = 3 + i % 7;
            slider.dispatchEvent(new Event("input"));
            await new Promise((next) => setTimeout(next, 5));
        } }"""
    )
    assert f"--n {page.input_value('#set-n')} " in settled(page)[2]


def test_a_refusal_is_beside_its_control_and_the_figure_stays(open_page, url):
    before = settled(page := visit(open_page(375), f"{url}#mine"))
    sliders = page.get_by_role("slider").count()
    enter(page, "sd", "1,5")
    assert settled(page, "refused") == before
    assert "would work" in page.inner_text(".setting:has(#set-sd) .error")
    assert "--sd" not in page.inner_text(".setting:has(#set-sd) .error")  # it is beside its name
    assert page.get_by_role("slider").count() == sliders
    enter(page, "sd", "")
    assert page.input_value("#set-sd") == "1"
    enter(page, "sd", "4")
    settled(page)
    enter(page, "n", "90")
    settled(page, "refused")
    assert "too much noise" in page.inner_text(".setting:has(#set-n) .error")
    assert page.text_content("#takeaway") == MARKUP
    assert fits_the_screen(page)


def test_a_list_has_one_slider_and_is_not_cut_off(open_page, url):
    page = visit(open_page(375), f"{url}#heteroscedasticity?n=10&gamma={'0.125,' * 12}1")
    assert page.locator(".setting:has(#set-gamma) [type=range]").count() == 1
    box = page.locator("#set-gamma")
    assert box.evaluate("box => box.scrollHeight <= box.offsetHeight && box.clientHeight > 40")


def test_a_wrong_address_runs_nothing_else(open_page, url):
    page = open_page()
    for address, words in {
        "galtn": "no lesson called “galtn”",
        "galton?rr=1": "no setting “rr”",
        "galton/9": "no step “9”",
        "galton/1?stop=99": "stop=99",
    }.items():
        page.goto(f"{url}#{address}")
        page.wait_for_selector(f"#notice:has-text('{words}')")
        assert not page.locator("img").count()


def test_copied_is_said_only_when_true_and_the_page_prints(open_page, url):
    settled(page := visit(open_page(), f"{url}#mine"))
    page.evaluate("() => { navigator.clipboard.writeText = () => Promise.reject(new Error()); }")
    page.click("text=Copy command")
    page.wait_for_selector("text=Could not copy")
    page.emulate_media(media="print")
    assert (page.is_visible("#figure"), page.is_visible("#turn")) == (True, False)


def test_the_page_follows_an_edit_and_a_restart(open_page, serving, tmp_path):
    (file := tmp_path / "mine.py").write_text(LESSON)
    with lab(file) as url:
        page = open_page()
        page.goto(f"{url}#mine")
        assert "--n 12 " in settled(page)[2]
        file.write_text(LESSON.replace("option(12", "option(13"))
        page.wait_for_selector("#command:has-text('--n 13 ')")
    page.wait_for_selector("text=The lab has stopped")
    file.write_text(LESSON.replace("option(12", "option(14"))
    with serving({"mine": OwnFile(str(file))}, int(url.split(":")[-1].strip("/"))):
        page.wait_for_selector("#command:has-text('--n 14 ')")
        assert page.input_value("#set-n") == "14"
        assert not page.is_visible("#notice")


def test_your_data_from_pasted_cells_a_file_and_a_built_in_table(open_page, url):
    page = visit(open_page(375), f"{url}#your-data")
    page.fill("#paste", f"x\t{MARKUP[:-9]}\n1\t3\n2\t5\n3\t4\n4\t8\n5\t9\n6\t12\n")
    page.wait_for_selector("#report:has-text('1.742')")
    page.get_by_role("button", name="Predict").click()
    page.get_by_label("At x").fill("7")
    page.keyboard.press("Tab")
    page.wait_for_selector("#report:has-text('12.93')")
    assert "--predict x=7" in page.text_content("#command")
    assert fits_the_screen(page)

    page.fill("#paste", "a\tb\nx\ty\nz\tw\n")
    page.wait_for_selector("text=No column is all numbers")
    page.click("text=How to read it")
    page.fill("[name=sheet]", "Of another file")
    page.keyboard.press("Tab")
    content = b"id;a;b\n1;1;2,5\n2;2;4,5\n3;3;7,5\n4;4;8,5\n"
    page.set_input_files("#file", {"name": "mine.csv", "mimeType": "text/csv", "buffer": content})
    page.wait_for_selector("#command:has-text(\"simlab fit mine.csv 'b ~ a'\")")
    assert "--sheet" not in page.text_content("#command")
    page.get_by_role("button", name="batters").click()
    page.wait_for_selector("text=batters: 18 rows")
    page.get_by_role("button", name="Retest").click()
    page.get_by_label("Names").select_option("name")
    page.wait_for_selector("#report:has-text('Clemente')")


def test_numbers_pasted_without_headings_keep_their_first_row(open_page, url):
    page = visit(open_page(permissions=["clipboard-read", "clipboard-write"]), f"{url}#your-data")
    page.evaluate("text => navigator.clipboard.writeText(text)", "1\t3\n2\t5\n3\t4\n4\t8\n")
    page.press("#paste", "ControlOrMeta+v")
    page.wait_for_selector("text=pasted.txt: 4 rows")
