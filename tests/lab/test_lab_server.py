"""What the lab's server takes, refuses and answers."""

import base64
import functools
import http.client
import io
import json
import os
import shlex
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import pytest
from browsing import LESSON, MARKUP
from matplotlib.figure import Figure
from PIL import Image

from simlab import lesson
from simlab.lab import controls, course, own_data, own_files, pictures, server, work
from simlab.lab.own_files import OwnFile
from simlab.lesson.experiment import Experiment, catalogue
from simlab.lesson.parameters import limits

each_lesson = pytest.mark.parametrize("experiment", catalogue(), ids=lambda lesson: lesson.name)


def client_of(port):
    def client(path, body=None, headers={}):  # noqa: B006
        with closing(http.client.HTTPConnection(server.HOST, port)) as connection:
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
        return SimpleNamespace(status=response.status, text=text, json=lambda: json.loads(text))

    return client


@pytest.fixture(scope="module")
def client(serving):
    with serving({}) as port:
        yield client_of(port)


@pytest.mark.parametrize(
    ("body", "headers", "status", "message"),
    [
        ({"name": "galton", "quick": True}, {}, 200, "data:image/png"),
        ({"name": "galton", "part": "frame"}, {}, 200, "data:image/png"),
        ({"name": "galton"}, {"Host": "elsewhere.example"}, 400, "Invalid host"),
        ({"name": "galton"}, {"Origin": "http://elsewhere.example"}, 403, "own page"),
        ({"name": "galton"}, {"Origin": "http://127.0.0.1:1"}, 403, "own page"),
        ({"name": "experiments/galton.py"}, {}, 422, "Unknown lesson"),
        ({"name": "galton", "settings": {"reps": "1e12"}}, {}, 422, "Unknown parameter"),
        ({"name": "galton", "seed": "-1"}, {}, 422, "--seed must"),
        ({"name": "galton", "part": "frame", "step": 9}, {}, 422, "The step must"),
        ({"name": "galton", "part": "frame", "stop": -1}, {}, 422, "The stop must"),
        ({"name": "x" * 20_000}, {}, 413, "too long"),
        (["galton"], {}, 400, "not one that"),
    ],
)
def test_the_server_takes_only_what_its_page_would_send(client, body, headers, status, message):
    answer = client("/api/lesson", body, headers=headers)
    assert (answer.status, message in answer.text) == (status, True)


def test_stale_work_stops_at_the_next_chunk():
    calls = []
    wanted = work.Wanted(name="heteroscedasticity", settings={"n": "1000"})
    with pytest.raises(work.Stale):
        work.answer(wanted.name, wanted, lambda: calls.append(1) or len(calls) >= 4)
    assert len(calls) == 4


def test_a_heavy_setting_gets_fewer_replications_and_says_so(client, monkeypatch):
    monkeypatch.setattr(work, "_FULL_SECONDS", 1e-3)
    request = {"name": "heteroscedasticity", "settings": {"gamma": "1"}}
    quick = client("/api/lesson", request | {"quick": True}).json()
    full = client("/api/lesson", request | {"most": quick["most"]}).json()
    assert full["reps"] == quick["reps"] == 2000
    assert "--reps 2000 " in full["command"]


@each_lesson
def test_every_number_has_one_slider_within_its_limits(experiment):
    for control in controls.describe(experiment.parameters):
        allowed = limits(experiment.parameters.model_fields[control["name"]])
        assert control["choices"] or 3 <= len(control["stops"]) <= 80
        for stop in control["stops"]:
            assert all(allowed.check(float(value)) == float(value) for value in stop.split(","))


@pytest.mark.exhaustive
@each_lesson
def test_every_stop_of_every_slider_works(client, experiment, monkeypatch):
    # Few replications and no pixels: the tests of the steps look at the pictures.
    monkeypatch.setattr(Experiment, "reps", 20)
    monkeypatch.setattr(work, "_inline", lambda figure: "")
    monkeypatch.setattr(course, "summary", lambda lecture, _: lecture.message._asdict())

    def ask(**request):
        answer = client("/api/lesson", {"name": experiment.name, "seed": "7"} | request)
        assert answer.status == 200, (request, answer.text)
        return answer.json()

    outline = ask(part="outline")
    for index, step in enumerate(outline["steps"]):
        for stop in range(len(step["stops"])):
            assert ask(part="frame", step=index, stop=stop)["sentence"]
    for control in outline["controls"]:
        for stop in control["stops"] or control["choices"]:
            assert ask(settings={control["name"]: stop})["takeaway"]


def test_controls_suit_any_declaration():
    class Parameters(lesson.Parameters):
        shift: int = -5
        on: bool = True
        kind: Literal["a", "b"] = "a"
        sizes: tuple[int, ...] = lesson.option((2, 10), "", low=1, high=30)
        text: str = "x"
        flip: bool | None = None

    shift, on, kind, sizes, text, flip = controls.describe(Parameters)
    assert (flip["default"], flip["choices"]) == ("", ["True", "False"])
    assert {"-5", "0"} < set(shift["stops"])
    assert (on["choices"], kind["choices"], text["stops"]) == (["True", "False"], ["a", "b"], [])
    assert {"1,5", "2,10", "10,30"} < set(sizes["stops"])


def test_a_pictures_paper_stays_white_beside_pale_tints():
    figure = Figure((1, 1), facecolor="white")
    figure.add_axes((0.1, 0.1, 0.8, 0.8), facecolor="#f3f3f3", xticks=[], yticks=[])
    picture = Image.open(io.BytesIO(pictures.encode(figure, "webp"))).convert("L")
    assert picture.getpixel((0, 0)) == 255
    assert picture.getpixel((50, 50)) < 250


def save(file, text):
    before = file.stat().st_mtime_ns if file.exists() else 0
    file.write_text(text)
    os.utime(file, ns=(before + 10**9,) * 2)


def test_a_users_file_is_reloaded_and_its_faults_and_hangs_stay_its_own(
    serving, tmp_path, monkeypatch
):
    save(file := tmp_path / "mine.py", LESSON.replace('["classical"]', '["HC9"]'))

    def ask(name="mine", **request):
        return client("/api/lesson", {"name": name, "page": name, "quick": True} | request).json()

    with serving({"mine": OwnFile(str(file))}) as port:
        client = client_of(port)
        line = LESSON[: LESSON.index('["classical"]')].count("\n") + 1
        assert f"mine.py, line {line}: Unknown" in ask()["error"]
        refusal = ask(settings={"n": "90", "sd": "2"}, moved="n")["error"]
        assert "too much noise" in refusal
        assert 40 <= int(refusal.split()[-3]) <= 50  # "... would work."

        version = client("/api/version").json()
        save(file, "while True: pass")
        assert client("/api/version").json() != version
        answers = []
        stuck = threading.Thread(target=lambda: answers.append(ask()))
        stuck.start()
        assert ask("galton")["takeaway"]
        assert stuck.is_alive()
        save(file, LESSON)
        assert ask()["takeaway"] == MARKUP
        stuck.join()

        save(file, "while True: pass")
        monkeypatch.setattr(own_files, "_GRACE", -work.MAX_SECONDS)
        assert "gave no answer" in ask()["error"]


def test_the_port_is_the_same_each_time_unless_it_is_taken(monkeypatch):
    with server._listen(0) as spare:
        monkeypatch.setattr(server, "USUAL_PORT", port := spare.getsockname()[1])
        with server._listen(None) as second:
            assert second.getsockname()[1] > port
    with server._listen(None) as first:
        assert first.getsockname()[1] == port


TABLE = "x\ty\t<b>g</b>\n1\t3\ta\n2\t5\tb\n3\t4\ta\n4\t8\tb\n5\t9\ta\n6\t12\tb\n"


def analyse(client, text=TABLE, **request):
    content = base64.b64encode(text.encode()).decode()
    return client("/api/data", {"name": "my data.txt", "content": content} | request)


def test_columns_are_offered_with_their_kinds(client):
    x, _, group = analyse(client).json()["columns"]
    assert (x["numeric"], x["cells"]) == (True, ["1", "2", "3", "4", "5"])
    assert (group["term"], group["levels"]) == ("`<b>g</b>`", ["a", "b"])


def test_cells_pasted_without_headings_are_pointed_out(client):
    assert not analyse(client).json()["notes"]
    assert "taken for headings" in analyse(client, "1\t2.5\n2\t4\n3\t7\n").text


@pytest.mark.parametrize(
    ("request_", "words"),
    [
        ({"command": "fit", "arguments": ["y ~ x"], "se": "HC3"}, "1.742"),
        ({"command": "fit", "arguments": ["y ~ x"], "forms": True}, "exponential"),
        ({"command": "fit", "arguments": ["y ~ x"], "predict": {"x": "7"}}, "12.93"),
        ({"command": "fit", "arguments": ["y ~ x + `<b>g</b>`"]}, "&lt;b&gt;g"),
        ({"command": "stress", "arguments": ["y ~ x"], "independent": True}, "HC3"),
        ({"command": "retest", "arguments": ["x", "y"], "reliability": 0.5}, "correlation"),
    ],
)
def test_the_command_repeats_an_analysis_of_sent_content(client, cli, request_, words):
    answer = analyse(client, **request_).json()
    assert words in answer["report"]
    assert "<b>" not in answer["report"]
    assert not list(Path().iterdir())
    Path("my data.txt").write_text(TABLE)
    status, out, _ = cli([*shlex.split(answer["command"])[1:], "--no-figure"])
    assert (status, words.replace("&lt;", "<").replace("&gt;", ">") in out) == (0, True)


def test_data_is_never_read_from_a_path_and_is_limited(client, tmp_path):
    (file := tmp_path / "private.csv").write_text(TABLE)
    assert "Unknown built-in" in client("/api/data", {"name": str(file)}).text
    request = {"command": "fit", "arguments": ["y ~ x"], "predict": str(file)}
    assert analyse(client, **request).status == 400
    assert client("/api/data", request, {"Content-Length": 2 * own_data.MAX_BYTES}).status == 413


# Its exercise waits two seconds for a kernel to compile, and then simulates.
SLOW_TO_COMPILE = """
import time
from simlab.kernels import jit

def after_compiling(view):
    real, jit._compile = jit._compile, lambda function, hints: time.sleep(2) or function
    jit.kernel(lambda: None)()
    jit._compile = real
    return f"{view.found.reps} replications"

EXERCISES = [lesson.Exercise("How many?", after_compiling, {"n": 5})]
"""


@pytest.mark.parametrize("apart", [False, True], ids=["in the lab", "in its own process"])
def test_compiling_does_not_count_against_the_time_limit(apart, tmp_path, monkeypatch):
    save(path := tmp_path / "slow.py", LESSON + SLOW_TO_COMPILE)
    with closing(OwnFile(str(path))) as file:
        answer = file.answer if apart else functools.partial(work.answer, file.source)
        answer(work.Wanted(name="slow", part="outline"), bool)
        monkeypatch.setattr(work, "MAX_SECONDS", 1.5)
        monkeypatch.setattr(own_files, "_GRACE", 0)
        (found,) = answer(work.Wanted(name="slow", part="answers"), bool)
    assert found["text"] == "500 replications"
