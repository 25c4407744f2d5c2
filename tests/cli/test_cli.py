import csv
import json
import os
import shlex
import signal
import subprocess
import sys
import time
from glob import glob
from pathlib import Path

import pytest
from samples import OWN

import simlab
from simlab.lesson.experiment import catalogue, load

QUICK = "run heteroscedasticity --reps 2e2"


def test_list_names_every_experiment(cli):
    status, out, _ = cli("list --json")
    assert (status, json.loads(out)[0].keys() >= {"name", "summary"}) == (0, True)
    assert all(each.question in cli("list")[1] for each in catalogue())


def test_help_is_light_and_specific(cli):
    assert cli("--version")[1] == f"simlab {simlab.__version__}\n"
    text = " ".join(cli("run autocorrelation --help")[1].split())
    assert all(part in text for part in ["--x-rho", "default: 0.8", "--reps", "AR(1)"])
    probe = "import sys, simlab.cli.app; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", probe], text=True) == "set()\n"


def test_a_default_run_saves_under_its_name(cli):
    status, out, err = cli("run heteroscedasticity")
    assert status == 0
    assert "coverage" in out
    assert "Saved" in err
    assert sorted(glob("figures/*")) == [
        f"figures/heteroscedasticity.{kind}" for kind in ("csv", "json", "png")
    ]


def test_json_table_and_record_agree_and_the_record_repeats_the_run(cli):
    document = json.loads(cli(f"{QUICK} --gamma -0.5,0.123456789 --se hc3,wls --seed 9 --json")[1])
    assert (document["seed"], document["reps"], document["params"]["se"]) == (
        9,
        200,
        ["HC3", "WLS"],
    )
    figure, table, record = map(Path, document["files"])
    assert figure.read_bytes().startswith(b"\x89PNG")
    values = [float(line["value"]) for line in csv.DictReader(table.read_text().splitlines())]
    assert values == [row["value"] for row in document["results"]]
    saved = json.loads(record.read_text())
    assert saved["versions"]["simlab"] == simlab.__version__
    again = cli([*shlex.split(saved["command"])[1:], "--json", "--threads", "1"])
    assert json.loads(again[1]) == document


def test_other_settings_never_replace_a_runs_files(cli):
    many = ",".join(str(i / 37) for i in range(20))
    changes = ["", "--n 50", "--seed 2", "--reps 201", f"--gamma {many}", f"--gamma {many},3"]
    for change in changes:
        assert cli(f"{QUICK} --no-figure {change}")[0] == 0
    assert len(glob("figures/*")) == 2 * len(changes)
    assert Path("figures/heteroscedasticity_n=50_reps=200.csv").exists()


@pytest.mark.parametrize(("kind", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_figure_formats(cli, kind, start):
    files = json.loads(cli(f"run --json --format {kind} lognormal-sums --reps 99 --out a/b")[1])[
        "files"
    ]
    assert Path(files[0]).read_bytes().startswith(start)


def test_run_all_prints_one_document(cli):
    document = json.loads(cli("run all --reps 50 --no-figure --json")[1])
    assert {row["experiment"] for row in document["results"]} == {each.name for each in catalogue()}


def test_a_copied_experiment_runs_by_path_and_leaves_the_originals_files(cli):
    Path("heteroscedasticity.py").write_bytes(
        Path(load("heteroscedasticity").module.__file__).read_bytes()
    )
    ours, copy = (
        json.loads(cli(f"run heteroscedasticity{suffix} --reps 99 --no-figure --json")[1])
        for suffix in ("", ".py")
    )
    assert ours["results"] == copy["results"]
    assert not set(ours["files"]) & set(copy["files"])


def test_a_users_text_stays_text(cli):
    Path("mine.py").write_text(OWN)
    status, out, _ = cli("run mine.py")
    assert (status, "[bold]mine" in out, "[red]Done" in out) == (0, True, True)
    assert "\n'=1+1," in Path("figures/mine.csv").read_text()
    files = json.loads(cli("run mine.py --label ../../x --json")[1])["files"]
    assert {Path(file).parent for file in files} == {Path("figures")}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run heteroskedasticity", "Did you mean 'heteroscedasticity'?"),
        ("run heteroscedasticity --gama 1", "--gamma"),
        ("run heteroscedasticity --n 6 --regressors 5", "Use --n 8 or more"),
        ("run heteroscedasticity --n 1e6 --regressors 50", "The limit"),
        ("run heteroscedasticity --n 1e30", "--n"),
        ("run heteroscedasticity --n 10.5", "integer"),
        ("run heteroscedasticity --gamma 0,1000", "from -5 to 5"),
        ("run heteroscedasticity --gamma nan", "finite"),
        ("run heteroscedasticity --gamma 0,,1", "number"),
        ("run heteroscedasticity --se HC9", "Choose from classical"),
        ("run autocorrelation --rho 1", "from -0.999 to 0.999"),
        ("run autocorrelation --lags 100", "below --n"),
        ("run regression-to-the-mean --luck-sd -1", "--luck-sd: -1 is out of range"),
        ("run regression-to-the-mean --luck-sd 0 --skill-sd 0", "Scores must vary"),
        ("run lognormal-sums --sigma 1e999", "finite"),
        ("run lognormal-sums --reps 0", "--reps must be a whole number"),
        ("run lognormal-sums --reps many", "--reps must be a whole number"),
        ("run lognormal-sums --seed -1", "--seed must"),
        ("run lognormal-sums --threads 0", "--threads must"),
        ("run lognormal-sums --format jpg", "png"),
        ("run all --n 5", "--n"),
        ("run absent.py", "no Python file"),
    ],
)
def test_bad_input_exits_2_and_writes_nothing(cli, line, message):
    status, out, err = cli(line)
    assert (status, out, os.listdir()) == (2, "", [])
    assert message in err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x = 1", "lacks Parameters"),
        ("def (", "SyntaxError"),
        (OWN.replace("rng.normal()", "rng.normal() / oops"), "line 11: NameError"),
        (OWN.replace("label:", "seed:"), "declares --seed"),
    ],
)
def test_a_faulty_file_is_explained(cli, text, message):
    Path("mine.py").write_text(text)
    status, _, err = cli("run mine.py")
    assert status == 2
    assert message in err


def test_an_unwritable_folder_is_refused_before_the_work(cli):
    Path("file").touch()
    for folder in "file", "file/below":
        status, _, err = cli(f"run lognormal-sums --reps 1e12 --out {folder}")
        assert (status, "Choose another folder with --out" in err) == (2, True)


def test_a_failed_write_leaves_the_old_file_whole(cli, monkeypatch):
    cli(f"{QUICK} --no-figure")
    before = {path: path.read_bytes() for path in Path("figures").iterdir()}

    def fill_the_disk(*_):
        yield b"half"
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("simlab.report.documents.csv_parts", fill_the_disk)
    assert "No space left" in cli(f"{QUICK} --no-figure")[2]
    assert {path: path.read_bytes() for path in Path("figures").iterdir()} == before


def test_a_damaged_or_unwritable_cache_costs_only_a_recompile(command, tmp_path):
    Path(tmp_path / "mine.py").write_text(OWN)

    def run(**env):
        done = command("run", "mine.py", "--no-figure", "--json", NUMBA_CACHE_DIR="cache", **env)
        assert done.returncode == 0, done.stderr
        return done.stdout, "Compiling" in done.stderr

    out, compiled = run()
    assert compiled
    for pattern, damage in [
        ("*.nbi", lambda data: data[:20]),
        (
            "*.nbc",
            lambda data: data[:900] + bytes(255 - byte for byte in data[900:964]) + data[964:],
        ),
    ]:
        for file in (tmp_path / "cache").rglob(pattern):
            file.write_bytes(damage(file.read_bytes()))
        assert run() == (out, True)
    assert run() == (out, False)
    assert run(NUMBA_CACHE_LOCATOR_CLASSES="IPythonCacheLocator") == (out, True)  # nowhere to write


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_long_run_shows_progress_on_a_terminal_and_stops_on_ctrl_c(tmp_path):
    ours, theirs = os.openpty()
    line = [sys.executable, "-m", "simlab", "run", "lognormal-sums", "--reps", "1e12"]
    with subprocess.Popen(
        line, cwd=tmp_path, stderr=theirs, env=os.environ | {"TERM": "xterm"}
    ) as run:
        os.close(theirs)
        try:
            seen = b""
            while b"Simulating" not in seen:
                seen += os.read(ours, 1000)
            run.send_signal(signal.SIGINT)
            assert run.wait(60) == 130
        finally:
            run.kill()
            os.close(ours)
    assert not list((tmp_path / "figures").iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("delay", [0.3, 1.5, 3.0])
def test_ctrl_c_while_compiling_is_a_clean_stop(tmp_path, delay):
    line = [sys.executable, "-m", "simlab", "run", "heteroscedasticity", "--reps", "1e12"]
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    with subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.PIPE, env=env, text=True) as run:
        assert "Compiling" in run.stderr.readline()
        time.sleep(delay)
        run.send_signal(signal.SIGINT)
        assert (run.stderr.read(), run.wait()) == ("Interrupted.\n", 130)
