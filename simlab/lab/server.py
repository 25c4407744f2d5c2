"""The lab's server. A request can name only a listed experiment, and give only its settings."""

import gc
import itertools
import socket
import threading
import traceback
import webbrowser
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import resources
from typing import Annotated, Any

import anyio
import pydantic
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from simlab.checks import MAX_SEED, SimlabError, choose, whole
from simlab.lab import controls, work
from simlab.lesson.experiment import Experiment
from simlab.pages import html

HOST = "127.0.0.1"
_MAX_BODY, _MAX_PAGES, _AT_ONCE = 16_384, 1000, 2
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Short = Annotated[str, pydantic.Field(max_length=1000)]


class Wanted(pydantic.BaseModel):
    name: Short
    settings: dict[Short, Short] = {}
    seed: Short = "1"
    quick: bool = False
    page: Short = ""  # requests from one page replace each other


def make_app(experiments: Sequence[Experiment]) -> Starlette:
    by_name = {experiment.name: experiment for experiment in experiments}
    described = [controls.describe(experiment) for experiment in by_name.values()]
    newest: OrderedDict[str, int] = OrderedDict()
    serials, busy = itertools.count(), anyio.Semaphore(_AT_ONCE)

    async def run(request: Request) -> Response:
        if request.headers.get("origin", own := f"http://{request.headers['host']}") != own:
            return _refuse(403, "Requests must come from the lab's own page.")
        if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_BODY:
            return _refuse(413, "The request is too long, or has no stated length.")
        try:
            wanted = Wanted.model_validate_json(await request.body())
        except pydantic.ValidationError:
            return _refuse(400, "The request is not one that the lab's page would send.")
        newest[wanted.page] = serial = next(serials)
        newest.move_to_end(wanted.page)
        if len(newest) > _MAX_PAGES:
            newest.popitem(last=False)

        def is_stale() -> bool:
            return newest.get(wanted.page) != serial

        def answer() -> dict[str, Any]:
            experiment = by_name[choose("experiment", wanted.name, by_name)]
            seed = whole(
                "--seed", int(wanted.seed) if wanted.seed.isdecimal() else wanted.seed, 0, MAX_SEED
            )
            with _naming_faults(experiment):
                return work.answer(experiment, wanted.settings, seed, wanted.quick, is_stale)

        try:
            async with busy:
                return JSONResponse(
                    await anyio.to_thread.run_sync(answer, abandon_on_cancel=True), headers=_HEADERS
                )
        except work.Stale:
            return _refuse(409, "A newer request replaced this one.")
        except SimlabError as error:
            return _refuse(422, str(error))

    def serve(path: str, response: Response) -> Route:
        response.headers.update(_HEADERS)
        return Route(path, lambda _: response)

    def static(name: str) -> str:
        return (resources.files("simlab.lab") / "static" / name).read_text(encoding="utf-8")

    routes = [
        serve("/", Response(static("index.html"), media_type="text/html")),
        serve("/lab.js", Response(static("lab.js"), media_type="text/javascript")),
        serve("/controls.js", Response(static("controls.js"), media_type="text/javascript")),
        serve("/lab.css", Response(html.stylesheet() + static("lab.css"), media_type="text/css")),
        serve("/api/experiments", JSONResponse(described)),
        Route("/api/run", run, methods=["POST"]),
    ]
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


@contextmanager
def _naming_faults(experiment: Experiment) -> Iterator[None]:
    """Turn a fault in a user's own experiment into a message that gives its line."""
    try:
        yield
    except (work.Stale, SimlabError):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [it.lineno for it in frames if it.filename == experiment.source]
        where = f" at line {lines[-1]}" if lines else ""
        raise SimlabError(
            f"The experiment failed{where}: {type(error).__name__}: {error}"
        ) from None


def _refuse(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status, _HEADERS)


def serve_lab(experiments: Sequence[Experiment], port: int, open_browser: bool) -> None:
    """Serve until interrupted. Port 0 takes any that is free."""
    app = make_app(experiments)
    try:
        listener = socket.create_server((HOST, whole("--port", port, 0, 65_535)))
    except OSError as error:
        raise SimlabError(
            f"Cannot listen on port {port}: {error.strerror}. Choose another --port."
        ) from None
    # Load Matplotlib and the kernels now, with a built-in: a user's own may be slow.
    with suppress(Exception):
        work.answer(experiments[-1], {}, 1, True, lambda: False)
    gc.freeze()  # or every full collection would walk those libraries, and stall a slider
    url = f"http://{HOST}:{listener.getsockname()[1]}/"
    print(f"The lab is at {url}  (Ctrl-C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(app, log_level="critical", lifespan="off", timeout_graceful_shutdown=0)
    uvicorn.Server(config).run([listener])
