"""The docs' examples run, and their links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from simlab import lesson, plot, theory

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


EXAMPLE = blocks(ROOT / "docs/writing-experiments.md", "python")[0]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in blocks(page, "python"):
        exec(code, {"__name__": "example"})


@each_page
def test_links_resolve(page):
    links = re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.exhaustive
def test_the_readmes_commands_run(cli):
    shutil.copytree(ROOT / "examples", "examples")
    lines = [line for block in blocks(PAGES[0], "sh") for line in block.splitlines()]
    for line in lines:
        if line.startswith("simlab "):
            assert cli(shlex.split(line)[1:])[0] == 0, line
    run_command, test_command = (line for line in lines if line.startswith("python3 -m venv"))
    ci = (ROOT / ".ci/run").read_text()
    assert ci.index(run_command) < ci.index(test_command)


@pytest.mark.parametrize(
    ("package", "page"),
    [(lesson, "writing-experiments.md"), (plot, "writing-experiments.md"), (theory, "theory.md")],
)
def test_the_docs_list_exactly_the_public_names(package, page):
    prefix = package.__name__.removeprefix("simlab.")
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    assert set(re.findall(rf"`{prefix}\.(\w+)", text)) == set(package.__all__)


def test_the_gallery_is_up_to_date():
    expected = runpy.run_path(ROOT / "docs/make_gallery.py")["gallery"]()
    found = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    assert found == expected, "Run python docs/make_gallery.py"


def test_the_example_experiment_runs(cli):
    Path("sample_mean.py").write_text(EXAMPLE)
    assert cli("run sample_mean.py --n 3,10,30")[0] == 0
    assert Path("figures/sample_mean_n=3,10,30.png").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("return simulate(", "simulate(", "compute returned NoneType"),
        ("return lesson.Message(", "return (", "explain returned tuple"),
        ('return f"Each dot', 'f"Each dot', "The panel means returned NoneType"),
        ("between=(0, 0.4), ", "", "either choices or"),
        ("import simlab\n", "import simlab, absent\n", "Install it with pip"),
        ("pile_up())", "pile_up(), MISSED)", "Give the Guess a picture"),
    ],
)
def test_a_slip_in_the_example_experiment_is_named(cli, right, wrong, message):
    Path("mine.py").write_text(EXAMPLE.replace(right, wrong))
    status, _, err = cli("run mine.py --reps 10")
    assert status == 2
    assert message in err


def test_a_file_named_without_its_ending_gets_a_hint(cli):
    Path("mine.py").write_text(EXAMPLE)
    assert "whole name: mine.py" in cli("run mine")[2]


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", ["own-data.md", "studies.md"])
def test_a_walk_through_prints_what_it_shows(cli, name):
    shutil.copytree(ROOT / "examples", "examples")
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    for before, language, block in re.findall(r"(.*)\n\n```(\w+)\n((?s:.*?))```", page):
        if file := re.search(r"as `(\S+)`:$", before):
            Path(file[1]).write_text(block, encoding="utf-8")
        elif language == "sh":
            status, printed, _ = cli(shlex.split(block.replace("\\\n", ""))[1:])
            assert status == 0, block
        elif language == "text":
            for excerpt in block.split("...\n"):
                assert excerpt.strip() in printed
