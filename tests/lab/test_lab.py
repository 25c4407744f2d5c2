"""The lab's real server, and its page in a real browser."""

import http.client
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
import urllib.parse
from pathlib import Path
from typing import Literal

import pytest
from samples import OWN

from simlab import lesson
from simlab.lab import controls, work
from simlab.lesson.experiment import catalogue, load
from simlab.lesson.parameters import limits

MARKUP = '<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    own = tmp_path_factory.mktemp("lab") / "mine.py"
    own.write_text(
        OWN.replace("[bold]mine[/bold]?", f"mine?\n\n{MARKUP}\n").replace(
            '    print("chatter")\n', ""
        )
    )
    line = [sys.executable, "-m", "simlab", "lab", str(own), "--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.kill()


def post(url, body, **headers):
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(url).netloc, timeout=120)
    connection.request("POST", "/api/run", json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.mark.parametrize(
    ("body", "headers", "status", "message"),
    [
        ({"name": "galton", "quick": True}, {}, 200, "data:image/png"),
        ({"name": "galton"}, {"Host": "elsewhere.example"}, 400, "Invalid host"),
        ({"name": "galton"}, {"Origin": "http://elsewhere.example"}, 403, "own page"),
        ({"name": "galton"}, {"Origin": "http://127.0.0.1:1"}, 403, "own page"),
        ({"name": "experiments/galton.py"}, {}, 422, "Unknown experiment"),
        ({"name": "galton", "settings": {"reps": "1e12"}}, {}, 422, "Unknown parameter"),
        ({"name": "galton", "seed": "-1"}, {}, 422, "--seed must"),
        (
            {"name": "heteroscedasticity", "settings": {"n": "1e5"}},
            {},
            422,
            "more work than the lab",
        ),
        ({"name": "x" * 20_000}, {}, 413, "too long"),
        (["galton"], {}, 400, "not one that"),
    ],
)
def test_the_server_takes_only_what_its_page_would_send(url, body, headers, status, message):
    answer = post(url, body, **headers)
    assert (answer[0], message in answer[1]) == (status, True)


def test_stale_work_stops_at_the_next_batch():
    calls, newer = [], threading.Event()

    def is_stale():
        calls.append(1)
        if len(calls) == 20:
            newer.set()
        return newer.is_set()

    with pytest.raises(work.Stale):
        work.answer(load("heteroscedasticity"), {"n": "1000"}, 1, False, is_stale)
    assert len(calls) < 20 + 6 * os.cpu_count()  # of several thousand batches


@pytest.mark.parametrize("experiment", catalogue(), ids=lambda it: it.name)
def test_every_number_has_a_slider_within_its_limits(experiment):
    fields = experiment.parameters.model_fields
    for control in controls.describe(experiment)["controls"]:
        allowed = limits(fields[control["name"]])
        assert control["choices"] or 3 <= len(control["stops"]) <= 80
        assert [allowed.check(stop) for stop in control["stops"]] == control["stops"]


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    with browser.new_context(permissions=["clipboard-read", "clipboard-write"]) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        page.on(
            "request", lambda it: faults.extend(re.findall(r"^http://(?!127\.0\.0\.1).*", it.url))
        )
        yield page
    assert not faults


def settled(page, state="full"):
    page.wait_for_selector(f"body[data-pass={state}]")
    return [page.get_attribute("#figure", "src"), *map(page.text_content, ["#table", "#command"])]


def test_a_slider_changes_the_page_and_its_address_and_command_repeat_it(page, url, cli):
    page.goto(url + "#correlation")
    before = settled(page)
    page.get_by_role("slider", name="r", exact=True).press("ArrowRight")
    after = settled(page)
    assert all(old != new for old, new in zip(before, after, strict=True))
    assert page.text_content("#status").startswith("Full pass")
    assert page.text_content("#takeaway") in page.get_attribute("#figure", "alt")

    page.reload()
    assert settled(page) == after
    page.click("#copy")
    copied = page.evaluate("navigator.clipboard.readText()")
    files = json.loads(cli([*shlex.split(copied)[1:], "--json"])[1])["files"]
    for button, file in zip(["#save-figure", "#save-table"], files, strict=False):
        with page.expect_download() as download:
            page.click(button)
        assert download.value.path().read_bytes() == Path(file).read_bytes()

    page.keyboard.press("n")
    assert settled(page)[1] != after[1]
    page.keyboard.press("r")
    assert settled(page) == before


def test_a_burst_of_slider_events_ends_on_the_last(page, url):
    page.goto(url + "#galton")
    settled(page)
    page.get_by_role("slider", name="parent").evaluate(
        """async (slider) => { for (let i = 0; i < 200; i++) {
            slider.value = i % 17; slider.dispatchEvent(new Event("input"));
            await new Promise((next) => setTimeout(next, 4)); } }"""
    )
    assert f"--parent {page.input_value('#set-parent')} " in settled(page)[2]


def test_a_bad_setting_is_explained_beside_its_control_and_the_figure_stays(page, url):
    page.goto(url + "#galton")
    good = settled(page)
    page.fill("#set-r", "7")
    page.press("#set-r", "Enter")
    assert settled(page, "refused") == good
    assert "out of range" in page.text_content("#set-r-error")


def test_a_users_file_appears_and_its_text_stays_text_on_a_narrow_screen(page, url):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(f"{url}#mine?{urllib.parse.urlencode({'label': MARKUP})}")
    assert MARKUP in settled(page)[1]
    assert MARKUP in page.text_content("#background")
    assert (page.locator("img").count(), page.evaluate("document.body.scrollWidth")) == (1, 360)
    assert page.locator("#experiment option").count() == 1 + len(catalogue())


def test_a_newer_setting_does_not_wait_for_a_slow_quick_pass(page, url):
    page.goto(url + "#galton")
    settled(page)
    held = []
    page.route("**/api/run", lambda route: held.append(route), times=1)
    for r in "0.1", "0.2":
        page.fill("#set-r", r)
        page.press("#set-r", "Enter")
    assert "--r 0.2 " in settled(page)[2]
    held[0].abort()


def test_controls_suit_any_declaration():
    class Parameters(lesson.Parameters):
        needed: int
        kind: Literal["a", "b"] = "a"
        flip: bool | None = None

    found = [controls._control(*each) for each in Parameters.model_fields.items()]
    assert [it["default"] for it in found] == ["", "a", ""]
    assert [it["choices"] for it in found] == [[], ["a", "b"], ["True", "False"]]
