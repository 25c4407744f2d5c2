"""Photograph the lab for the README and the docs. It needs Chromium and Playwright.

python docs/make_images.py
"""

import io
import re
import shutil
import subprocess
import sys
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

IMAGES = Path(__file__).with_name("images")


def photograph(page):
    page.wait_for_selector("body[data-state=ready]")
    page.wait_for_selector("[aria-busy=true]", state="detached")
    return Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")


def visit(page, address):
    page.goto("about:blank")
    page.goto(address)
    return photograph(page)


def film(page, url):
    """Yield the frames of a lesson in motion, each with its milliseconds."""

    def slide(selector, values, rest):
        for value in values:
            page.fill(selector, str(value))
            yield photograph(page), rest if value == values[-1] else 110

    yield visit(page, f"{url}#regression-to-the-mean/1"), 2000
    page.keyboard.press("PageDown")
    yield photograph(page), 2200
    yield from slide(".ask input", range(70, 77), 900)
    page.keyboard.press("PageDown")
    yield photograph(page), 3200
    page.keyboard.press("PageDown")
    yield photograph(page), 700
    yield from slide("#control", range(1, 25), 2000)
    page.keyboard.press("PageDown")
    yield photograph(page), 1500
    yield from slide("#control", [3, 2, 1, 0], 700)
    yield from slide("#control", range(1, 8), 1800)


def save(picture, name):
    picture.quantize(dither=Image.Dither.NONE).save(IMAGES / name, optimize=True)


def main(browser, url):
    page = browser.new_page(viewport={"width": 1040, "height": 620})
    frames, durations = zip(*film(page, url), strict=True)
    first, *rest = (frame.quantize(128, dither=Image.Dither.NONE) for frame in frames)
    first.save(IMAGES / "lesson.gif", append_images=rest, duration=durations, loop=0)

    page = browser.new_page(viewport={"width": 1280, "height": 1150})
    save(visit(page, url), "lab.png")
    visit(page, f"{url}#your-data")
    page.click("text=test-scores")
    page.wait_for_selector("#report img")
    page.locator(".tabs").evaluate("tabs => tabs.scrollIntoView()")
    save(photograph(page).crop((80, 0, 1200, 1000)), "your-data.png")

    page = browser.new_page(viewport={"width": 375, "height": 700})
    screens = [visit(page, url), visit(page, f"{url}#heteroscedasticity/4")]
    page.fill(".ask input", "10")
    page.click("#next")
    screens.append(photograph(page))
    visit(page, f"{url}#least-squares/question")
    while not page.locator(".sketch").count():
        page.click("#next")
        photograph(page)
    page.click(".sketch", position={"x": 330, "y": 90})
    screens.append(photograph(page))
    sheet = Image.new("RGB", (4 * 387 + 12, 724), "#e4e0d7")
    for place, screen in enumerate(screens):
        sheet.paste(screen, (12 + 387 * place, 12))
    save(sheet, "site.png")


if __name__ == "__main__":
    line = [sys.executable, "-m", "simlab", "lab", "--no-browser", "--port", "0"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as server:
        try:
            with sync_playwright() as playwright:
                chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                main(chromium, re.search(r"http\S+", server.stdout.readline())[0])
        finally:
            server.terminate()
