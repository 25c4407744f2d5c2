"""Time the lab and the site in Chromium, warm.

python benchmarks/lab.py [lab] [site]
"""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from overheads import SIMLAB
from playwright.sync_api import sync_playwright

from simlab.lesson.experiment import catalogue

HEADLINES = ["regression-to-the-mean", "lognormal-sums", "heteroscedasticity"]
READING = 1500  # milliseconds between a step's opening and the first touch of its control
NUDGE = """(slider, picture) => new Promise((done) => {
    const start = performance.now();
    document.querySelector(picture).onload = () => done(performance.now() - start);
    slider.value = Number(slider.value) + (slider.value > 0 ? -1 : 1);
    slider.dispatchEvent(new Event("input"));
})"""
PLAY = """(button) => new Promise((done) => {
    const times = [];
    document.querySelector(".stage img").onload = () => times.push(performance.now());
    button.click();
    const look = setInterval(() => button.textContent === "Play" && (clearInterval(look),
        done(1000 * (times.length - 1) / (times.at(-1) - times[0]))), 50);
})"""


def visit(page, address):
    page.goto("about:blank")
    page.goto(address)
    page.wait_for_selector("body[data-state=ready]", timeout=120_000)


def say(what, values, unit):
    print(f"{what}: median {statistics.median(values):.0f} {unit}, from {min(values):.0f} to "
          f"{max(values):.0f}, over {len(values)}")  # fmt: skip


def time_steps(page, url, lessons, wait):
    """Return the milliseconds that each step's control takes, and each pile's frames a second."""
    times, rates = [], []
    for lesson in lessons:
        for number, step in enumerate(lesson.steps, 1):
            if step.drag or (step.ask and step.ask.rounds):
                continue
            visit(page, f"{url}#{lesson.name}/{number}{'/answer' * bool(step.ask)}?stop=1")
            page.wait_for_timeout(wait)
            times.append(page.locator("#control").evaluate(NUDGE, ".stage img"))
            if step.control.name == "so far":
                rates.append(page.locator(".play").evaluate(PLAY))
    return times, rates


def time_lab(page):
    line = [SIMLAB, "lab", "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, lessons = re.search(r"http\S+", server.stdout.readline())[0], catalogue()
            for wait, half in (0, lessons[::2]), (READING, lessons[1::2]):
                times, rates = time_steps(page, url, half, wait)
                say(f"Lab, a step's control {wait} ms after it opens", times, "ms")
                say("Play", rates, "frames a second")
            times = []
            for lesson in lessons:
                visit(page, f"{url}#{lesson.name}/explore")
                page.wait_for_selector("[data-pass=full]", timeout=120_000)
                times.append(page.get_by_role("slider").first.evaluate(NUDGE, "#figure"))
            say("Lab, a slider in Explore", times, "ms")
        finally:
            server.terminate()


def time_site(page):
    for names in HEADLINES, []:
        folder, start = Path(tempfile.mkdtemp()), time.perf_counter()
        subprocess.run([SIMLAB, "site", *names, "--out", folder], check=True, capture_output=True)
        sizes = [file.stat().st_size for file in folder.rglob("*") if file.is_file()]
        print(f"Site of {len(names) or 'all'} lessons: {time.perf_counter() - start:.0f} s, "
              f"{sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files, at {folder}")  # fmt: skip
    url, loaded, weights = (folder / "index.html").as_uri(), set(), []
    page.on("request", lambda request: loaded.add(request.url.partition("#")[0]))
    for lesson in catalogue():
        loaded.clear()
        visit(page, f"{url}#{lesson.name}/1")
        page.wait_for_timeout(500)  # for what it fetches ahead
        files = [Path(address[7:]) for address in loaded if address.startswith("file://")]
        weights.append(sum(file.stat().st_size for file in files) / 1000)
    say("Site, a first step with what it fetches ahead", weights, "KB")
    times, rates = time_steps(page, url, catalogue()[::3], 0)
    say("Site, a step's control", times, "ms")
    say("Play", rates, "frames a second")


if __name__ == "__main__":
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for part in sys.argv[1:] or ["lab", "site"]:
            {"lab": time_lab, "site": time_site}[part](browser.new_page(bypass_csp=True))
