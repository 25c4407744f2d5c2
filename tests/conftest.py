import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from simlab.regression import solvers

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
pytest.register_assert_rewrite("helpers")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture
def reference():
    """The folder of outside data sets, which are not ours to ship."""
    folder = os.environ.get("SIMLAB_REFERENCE_DATA")
    if not folder:
        pytest.skip("SIMLAB_REFERENCE_DATA does not name the folder of NIST and Galton data")
    return Path(folder)


@pytest.fixture
def panels(reference):
    """The folder of published panels, beside the other outside data."""
    folder = reference.parent / "cases" / "panels"
    if not folder.is_dir():
        pytest.skip("There is no folder cases/panels beside SIMLAB_REFERENCE_DATA")
    return folder


@pytest.fixture
def command(tmp_path):
    """Run `simlab` in a process of its own, in an empty folder."""

    def run(*args, **env):
        return subprocess.run(
            [sys.executable, "-m", "simlab", *map(str, args)],
            cwd=tmp_path,
            env=os.environ | env,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )

    return run


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Run `simlab` in this process, in an empty folder. Return its status, stdout and stderr."""
    from simlab.cli.app import app
    from simlab.cli.errors import plain_errors

    monkeypatch.chdir(tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stop, plain_errors():
            app(line.split() if isinstance(line, str) else line, prog_name="simlab")
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="module", params=["side by side", "matrix products"])
def each_solver(request):
    """Send every batch one way, whatever its size."""
    solve = {True: solvers.ManyResponses, False: solvers.SmallDesigns}

    def forced(problem):
        lanes = request.param == "side by side" and problem.shape
        return (solve[problem.shared] if lanes else solvers.LargeDesigns)(problem)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("simlab.regression.fit.solve", forced)
        yield
