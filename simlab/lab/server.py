"""The lab's server. A request can name only a listed experiment, and give only its settings."""

import gc
import socket
import threading
import webbrowser
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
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
from simlab.report import html
from simlab.user_files import locating_faults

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


class _Pages:
    """The newest request from each open page, which makes its earlier ones stale."""

    def __init__(self) -> None:
        self._newest: OrderedDict[str, Wanted] = OrderedDict()

    def arrive(self, wanted: Wanted) -> None:
        self._newest[wanted.page] = wanted
        self._newest.move_to_end(wanted.page)
        if len(self._newest) > _MAX_PAGES:
            self._newest.popitem(last=False)

    def is_stale(self, wanted: Wanted) -> bool:
        return self._newest.get(wanted.page) is not wanted


def make_app(experiments: Sequence[Experiment]) -> Starlette:
    by_name = {experiment.name: experiment for experiment in experiments}
    pages, busy = _Pages(), anyio.Semaphore(_AT_ONCE)

    def answer(wanted: Wanted) -> dict[str, Any]:
        experiment = by_name[choose("experiment", wanted.name, by_name)]
        typed = int(wanted.seed) if wanted.seed.isdecimal() else wanted.seed
        seed = whole("--seed", typed, 0, MAX_SEED)
        with locating_faults(experiment.source):
            return work.answer(
                experiment, wanted.settings, seed, wanted.quick, lambda: pages.is_stale(wanted)
            )

    async def run(request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        if request.headers.get("origin", own) != own:
            return _refuse(403, "Requests must come from the lab's own page.")
        if not 0 < int(request.headers.get("content-length", 0)) <= _MAX_BODY:
            return _refuse(413, "The request is too long, or has no stated length.")
        try:
            wanted = Wanted.model_validate_json(await request.body())
        except pydantic.ValidationError:
            return _refuse(400, "The request is not one that the lab's page would send.")
        pages.arrive(wanted)
        try:
            async with busy:
                found = await anyio.to_thread.run_sync(answer, wanted, abandon_on_cancel=True)
        except work.Stale:
            return _refuse(409, "A newer request replaced this one.")
        except SimlabError as error:
            return _refuse(422, str(error))
        return JSONResponse(found, headers=_HEADERS)

    described = JSONResponse([controls.describe(experiment) for experiment in by_name.values()])
    routes = [
        _fixed("/", Response(_static("index.html"), media_type="text/html")),
        _fixed("/lab.js", Response(_static("lab.js"), media_type="text/javascript")),
        _fixed("/controls.js", Response(_static("controls.js"), media_type="text/javascript")),
        _fixed("/lab.css", Response(html.stylesheet() + _static("lab.css"), media_type="text/css")),
        _fixed("/api/experiments", described),
        Route("/api/run", run, methods=["POST"]),
    ]
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


def _fixed(path: str, response: Response) -> Route:
    response.headers.update(_HEADERS)
    return Route(path, lambda _: response)


def _static(name: str) -> str:
    return (resources.files("simlab.lab") / "static" / name).read_text(encoding="utf-8")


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
        work.answer(experiments[-1], {}, seed=1, quick=True, is_stale=lambda: False)
    gc.freeze()  # or every full collection would walk those libraries, and stall a slider
    url = f"http://{HOST}:{listener.getsockname()[1]}/"
    print(f"The lab is at {url}  (Ctrl-C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(app, log_level="critical", lifespan="off", timeout_graceful_shutdown=0)
    uvicorn.Server(config).run([listener])
