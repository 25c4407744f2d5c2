import re
import shutil
import threading
from contextlib import closing, contextmanager

import pytest
import uvicorn

from simlab.lab import server


@pytest.fixture(scope="session")
def serving():
    """Run the lab in this process, which is much quicker than starting another."""

    @contextmanager
    def serving(own, port=0):
        with closing(server._listen(port)) as listener:
            config = uvicorn.Config(server.make_app(own), log_level="critical", lifespan="off")
            running = uvicorn.Server(config)
            (thread := threading.Thread(target=running.run, args=[[listener]])).start()
            try:
                yield listener.getsockname()[1]
            finally:
                running.should_exit = running.force_exit = True
                thread.join()
                for file in own.values():
                    file.close()

    return serving


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not on the path")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def open_page(browser):
    """Open pages that may reach nothing outside, throw nothing, and run no text as script."""
    pages, faults = [], []

    def block(route):
        faults.append(route.request.url)
        route.abort()

    def open_page(width=1280, height=720, **options):
        size = {"width": width, "height": height}
        context = browser.new_context(viewport=size, has_touch=width < 700, **options)
        context.route(re.compile(r"^https?://(?!127\.0\.0\.1[:/])"), block)
        pages.append(page := context.new_page())
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: faults.append(error))
        return page

    yield open_page
    for page in pages:
        faults += ["text ran as script"] * bool(page.evaluate("window.ran"))
        page.context.close()
    assert not faults
