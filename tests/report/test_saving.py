"""Only simlab's own, unedited files are ever replaced or removed."""

import json
import shutil
from pathlib import Path

import pytest
from samples import OWN

from simlab import SimlabError
from simlab.lesson.experiment import catalogue
from simlab.lesson.lecture import Lecture
from simlab.report.files import Folder

DATA = "x,y\n1,2\n2,3\n3,7\n4,6\n5,9\n6,13\n"


def contents(folder="."):
    files = [path for path in Path(folder).rglob("[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def saved(cli, line):
    return json.loads(cli(f"{line} --json")[1])["files"]


def test_a_users_files_of_the_same_name_are_kept(cli):
    Path("mine.py").write_text(OWN)
    Path("figures").mkdir()
    for name in "mine.csv", "mine.png":
        Path("figures", name).write_text("my own")
    first = saved(cli, "run mine.py")
    assert first == [str(Path(f"figures/mine_2.{kind}")) for kind in ("png", "csv", "json")]
    assert saved(cli, "run mine.py") == first
    assert contents("figures").items() >= {("mine.csv", b"my own"), ("mine.png", b"my own")}


@pytest.mark.parametrize(
    "line", ["run mine.py", "fit data.csv y~x", "study study.toml --estimates"]
)
def test_a_rerun_replaces_its_own_files_until_one_is_edited(cli, line):
    for name, text in ("mine.py", OWN), ("data.csv", DATA), ("study.toml", "n = 9\nreps = 20"):
        Path(name).write_text(text)
    first = saved(cli, f"{line} --no-figure")
    assert saved(cli, f"{line} --no-figure") == first
    Path(first[-1]).write_text("edited")
    assert not set(saved(cli, f"{line} --no-figure")) & set(first)
    assert Path(first[-1]).read_text() == "edited"


def test_a_copied_folder_keeps_its_ledger(tmp_path):
    Folder(tmp_path / "a", "job").write("x.png", [b"one machine's"])
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    assert Folder(tmp_path / "b", "job").free_stem("x", [".png", ".csv"]) == "x"
    assert Folder(tmp_path / "b", "another job").free_stem("x", [".png"]) == "x_2"


@pytest.mark.exhaustive
def test_a_fresh_clone_may_replace_the_figures_that_it_comes_with(tmp_path):
    clone = shutil.copytree(Path(__file__).parents[2] / "figures", tmp_path / "figures")
    for experiment in catalogue():
        folder = Folder(clone, Lecture(experiment).command())
        assert folder.free_stem(experiment.name, [".png"]) == experiment.name


def test_folders_and_links_are_never_replaced(tmp_path):
    (tmp_path / "x.csv").mkdir()
    (tmp_path / "x_2.csv").symlink_to("nowhere")
    assert Folder(tmp_path, "job").free_stem("x", [".csv"]) == "x_3"


def test_a_rebuild_removes_only_its_own_stale_files(tmp_path):
    Folder(tmp_path, "site").rebuild({"index": b"1", "a/b/old": b"2", "edited": b"3"})
    Folder(tmp_path, "deck").write("deck", [b"4"])
    (tmp_path / "edited").write_bytes(b"5")
    (tmp_path / "mine").write_bytes(b"6")
    Folder(tmp_path, "site").rebuild({"index": b"7"})
    assert contents(tmp_path) == {"index": b"7", "edited": b"5", "deck": b"4", "mine": b"6"}
    assert not (tmp_path / "a").exists()


def test_a_rebuild_changes_nothing_if_anothers_file_is_in_the_way(tmp_path):
    Folder(tmp_path, "site").rebuild({"a": b"1", "b": b"2"})
    (tmp_path / "b").write_bytes(b"edited")
    with pytest.raises(SimlabError, match="has been edited"):
        Folder(tmp_path, "site").rebuild({"a": b"3", "b": b"4"})
    assert contents(tmp_path) == {"a": b"1", "b": b"edited"}
