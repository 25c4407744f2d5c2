"""Time the lab in Chromium: from a slider's move to the first new figure, warm.

python benchmarks/lab.py
"""

import re
import shutil
import statistics
import subprocess
import time

from overheads import SIMLAB
from playwright.sync_api import sync_playwright

from simlab.lesson.experiment import catalogue

NUDGE = """(slider, by) => new Promise((done) => {
    const start = performance.now();
    document.getElementById("figure").onload = () => done(performance.now() - start);
    slider.value = Number(slider.value) + by;
    slider.dispatchEvent(new Event("input"));
})"""
BURST = """async (slider) => { for (let i = 0; i < 200; i++) {
    slider.value = 10 + i % 13;
    slider.dispatchEvent(new Event("input"));
    await new Promise((next) => setTimeout(next, 8));
} }"""


def measure(page, url):
    def settle():
        page.wait_for_selector("body[data-pass=full]", timeout=120_000)

    times = {}
    for experiment in catalogue():
        page.goto(f"{url}#{experiment.name}")
        page.wait_for_function("(name) => document.title.startsWith(name)", arg=experiment.name)
        runs = []
        for by in 1, -1, 1:
            settle()
            runs.append(page.get_by_role("slider").first.evaluate(NUDGE, by))
        times[experiment.name] = statistics.median(runs)
    slowest = max(times, key=times.get)
    print(
        f"Median {statistics.median(times.values()):.0f} ms; slowest {times[slowest]:.0f} "
        f"ms, {slowest}"
    )

    page.goto(f"{url}#heteroscedasticity")
    page.wait_for_selector("#set-gamma")
    settle()
    page.get_by_role("slider").first.evaluate(BURST)
    start, wanted = time.perf_counter(), f"--n {page.input_value('#set-n')} "
    page.wait_for_function(
        "(it) => document.getElementById('command').textContent.includes(it)", arg=wanted
    )
    print(
        "After 200 slider events, the last setting shows in "
        f"{1000 * (time.perf_counter() - start):.0f} ms"
    )


def main():
    with subprocess.Popen(
        [SIMLAB, "lab", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = re.search(r"http\S+", server.stdout.readline())[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                measure(browser.new_page(bypass_csp=True), url)
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
