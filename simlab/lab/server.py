"""The lab's server, for this machine only."""

import functools
import gc
import json
import secrets
import socket
import threading
import webbrowser
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import anyio
import pydantic
import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from simlab.checks import SimlabError, choose, whole
from simlab.lab import own_data, page, work
from simlab.lab.own_files import OwnFile
from simlab.lab.work import Wanted
from simlab.lesson.experiment import catalogue

HOST, USUAL_PORT = "127.0.0.1", 8642
_MAX_BODY, _MAX_PAGES, _SPARE_PORTS = 16_384, 1000, 20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src data:; font-src data:; style-src 'self' 'unsafe-inline'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
Asked = TypeVar("Asked", bound=pydantic.BaseModel)


class _Pages:
    """The newest request from each open page, which makes its earlier ones stale."""

    def __init__(self) -> None:
        self._newest: OrderedDict[str, Wanted] = OrderedDict()

    def arrive(self, wanted: Wanted) -> Callable[[], bool]:
        """Return a function that says whether this request has been replaced."""
        if wanted.part != "explore":  # other documents are kept, and so always worth finishing
            return bool
        self._newest[wanted.page] = wanted
        self._newest.move_to_end(wanted.page)
        if len(self._newest) > _MAX_PAGES:
            self._newest.popitem(last=False)
        return lambda: self._newest.get(wanted.page) is not wanted


def make_app(own: Mapping[str, OwnFile]) -> Starlette:
    """Return the lab, with users' lessons, by name, ahead of the built-in ones."""
    built_in = [experiment.name for experiment in catalogue() if experiment.name not in own]
    pages, started = _Pages(), secrets.token_hex(4)

    async def lesson(wanted: Wanted) -> Any:
        name = choose("lesson", wanted.name, [*own, *built_in])
        answer = own[name].answer if name in own else functools.partial(work.answer, name)
        return await _in_thread(answer, wanted, pages.arrive(wanted))

    async def version(_: Request) -> Response:
        """Tell the page when to start afresh: the lab has restarted, or a file has been saved."""
        text = " ".join([started, *(file.version for file in own.values())])
        return JSONResponse(text, headers=_HEADERS)

    analyse = functools.partial(_in_thread, own_data.answer)
    outlines = [work.answer(name, Wanted(name=name, part="outline")) for name in built_in]
    data = f"const DATA = {json.dumps(own_data.MENUS)};"
    script = page.script(data, *map(page.static, ["explore.js", "live.js", "data.js"]))
    routes = [
        _fixed("/", page.static("index.html"), "text/html"),
        _fixed("/lab.js", script, "text/javascript"),
        _fixed("/lab.css", page.stylesheet(), "text/css"),
        _fixed("/api/course", json.dumps({"own": [*own], "lessons": outlines}), "application/json"),
        Route("/api/version", version),
        _posted("/api/lesson", Wanted, lesson, _MAX_BODY),
        _posted("/api/data", own_data.Analysis, analyse, own_data.MAX_BYTES * 4 // 3 + _MAX_BODY),
    ]
    hosts = Middleware(TrustedHostMiddleware, allowed_hosts=[HOST, "localhost"])
    return Starlette(routes=routes, middleware=[hosts])


async def _in_thread(function: Callable[..., Any], *args: Any) -> Any:
    return await anyio.to_thread.run_sync(function, *args, abandon_on_cancel=True)


def _fixed(path: str, text: str, kind: str) -> Route:
    return Route(path, lambda _: Response(text, headers=_HEADERS, media_type=kind))


def _posted(
    path: str, kind: type[Asked], answer: Callable[[Asked], Awaitable[Any]], most_bytes: int
) -> Route:
    """Return a route that takes a request of this kind, from the lab's own page alone."""

    async def respond(request: Request) -> Response:
        own = f"http://{request.headers['host']}"
        if request.headers.get("origin", own) != own:
            return _refuse(403, "Requests must come from the lab's own page.")
        if not 0 < int(request.headers.get("content-length", 0)) <= most_bytes:
            return _refuse(413, "The request is too long, or has no stated length.")
        try:
            asked = kind.model_validate_json(await request.body())
        except pydantic.ValidationError:
            return _refuse(400, "The request is not one that the lab's page would send.")
        try:
            return JSONResponse(await answer(asked), headers=_HEADERS)
        except work.Stale:
            return _refuse(409, "A newer request replaced this one.")
        except SimlabError as error:
            return _refuse(422, str(error))

    return Route(path, respond, methods=["POST"])


def _refuse(status: int, message: str) -> Response:
    return JSONResponse({"error": message}, status, _HEADERS)


def _listen(port: int | None) -> socket.socket:
    """Listen on `port`, or else on the usual one or the first after it that is free."""
    usual = range(USUAL_PORT, USUAL_PORT + _SPARE_PORTS)
    for number in usual if port is None else [whole("--port", port, 0, 65_535)]:
        try:
            return socket.create_server((HOST, number))
        except OSError as error:
            cause = error.strerror
    raise SimlabError(f"Cannot listen on port {number}: {cause}. Choose another --port.")


def serve_lab(own: Mapping[str, OwnFile], port: int | None, open_browser: bool) -> None:
    """Serve until interrupted."""
    app, listener = make_app(own), _listen(port)
    first = catalogue()[0].name
    work.answer(first, Wanted(name=first, part="cover"))  # loads Matplotlib and the kernels
    gc.freeze()  # or every full collection would walk those libraries, and stall a slider
    url = f"http://{HOST}:{listener.getsockname()[1]}/"
    print(f"The lab is at {url}  (Ctrl-C stops it)", flush=True)
    if open_browser:
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    config = uvicorn.Config(app, log_level="critical", lifespan="off", timeout_graceful_shutdown=0)
    try:
        uvicorn.Server(config).run([listener])
    finally:
        for file in own.values():
            file.close()
