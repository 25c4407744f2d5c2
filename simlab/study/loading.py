"""Read a study from a TOML or Python file."""

import ast
import importlib
import json
import sys
from collections.abc import Mapping
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from simlab.checks import DEFAULT_SEED, SimlabError
from simlab.digests import digest
from simlab.engine.grid import conditions_of
from simlab.engine.inputs import snapshot
from simlab.engine.labels import Labels
from simlab.engine.outputs import Trial
from simlab.study import varying
from simlab.study.keys import RUN_KEYS, Data, Layout, Spec, spell_key, within
from simlab.study.own_design import read_own_design
from simlab.study.settings import read_settings
from simlab.user_files import import_file, without_bytecode

MAX_BYTES = 10**7
_REPS, _LONGEST_LIST = 10_000, 12


class Study(NamedTuple):
    """What a study file defines."""

    title: str
    trial: Trial
    conditions: list[dict[str, Any]]
    identity: str  # a digest that changes when the trial does
    reps: Any
    seed: Any
    batch: Any
    theory: Any = None
    fixed: Mapping[str, Any] | None = None  # what a TOML file sets outside the grid, by dotted key
    layout: Layout | None = None
    data: str = ""  # where the regressors are read from


def load(path: Path) -> Study:
    """Read a TOML study, or execute a Python one."""
    if not path.is_file():
        raise SimlabError(
            f"There is no file {path}. Check the path, or start one with simlab study --new."
        )
    if path.suffix.lower() not in (".py", ".toml") or path.stat().st_size > MAX_BYTES:
        raise SimlabError(f"{path} is not a study. Give a .toml or .py file of up to 10 MB.")
    if path.suffix.lower() == ".toml":
        return _load_toml(path)
    # A neighbour's cached bytecode can miss an edit made within the same second.
    usual, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return _load_python(path)
    finally:
        sys.dont_write_bytecode = usual


def write_starter(path: Path) -> None:
    """Write a commented TOML study to a new file."""
    if path.suffix != ".toml":
        raise SimlabError(f"The starter is a TOML file. Name it {path.stem}.toml.")
    try:
        with path.open("xb") as file:
            file.write((resources.files("simlab.study") / "starter.toml").read_bytes())
    except OSError as error:
        raise SimlabError(f"Cannot create {path}: {error.strerror}. Choose another name.") from None


def _load_toml(path: Path) -> Study:
    given = read_settings(path)
    base = {spell_key(key, [*RUN_KEYS, *Spec.model_fields]): given[key] for key in given}
    run = {key: base.pop(key) for key in RUN_KEYS if key in base}
    conditions = _distinct(varying.conditions(run.get("grid", {}), run.get("cases", [{}])))
    with within("data"):
        own = read_own_design(Data.read(run["data"]), path.parent) if "data" in run else None
    trial = varying.Designs(base, own)
    trial.check(conditions)
    return Study(
        str(run.get("title", path.stem)),
        trial,
        conditions,
        digest(
            json.dumps(base, sort_keys=True), *(snapshot({"data": own}).values() if own else ())
        ),
        run.get("reps", _REPS),
        run.get("seed", DEFAULT_SEED),
        run.get("batch"),
        fixed=dict(varying.dotted(base)),
        layout=_layout(run.get("table")),
        data=own.source if own else "",
    )


def _layout(given: Any) -> Layout | None:
    with within("table"):
        return None if given is None else Layout.read(given)


def _distinct(conditions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({repr(sorted(condition.items())): condition for condition in conditions}.values())


@without_bytecode()
def _load_python(path: Path) -> Study:
    folder, before = path.resolve().parent, set(sys.modules)
    sys.path.insert(0, str(folder))  # as Python does for a script, so it can import its neighbours
    module = import_file(path)
    if not callable(getattr(module, "trial", None)):
        raise SimlabError(
            f"{path} defines no trial. Add def trial(rng, ...), or trial = Design(...)."
        )
    _import_neighbours(path, folder)
    imported = (sys.modules[name] for name in sorted(sys.modules.keys() - before))
    neighbours = [other for other in imported if other is not module and _is_within(other, folder)]
    for each in module, *neighbours:
        cloudpickle.register_pickle_by_value(each)  # workers elsewhere do not have these files

    labels = Labels(conditions_of(getattr(module, "grid", None)), _LONGEST_LIST)
    trial = labels.adapt(module.trial)
    reached = snapshot({"trial": trial, "neighbours": neighbours})
    theory = getattr(module, "theory", None)
    return Study(
        (module.__doc__ or path.stem).strip().partition("\n")[0],
        trial,
        _distinct(labels.conditions),
        digest(*reached.values()),
        getattr(module, "reps", _REPS),
        getattr(module, "seed", DEFAULT_SEED),
        getattr(module, "batch", None),
        labels.adapt(theory) if callable(theory) else None,  # it may be simlab.theory, imported
        layout=_layout(getattr(module, "paper_table", None)),
    )


def _import_neighbours(path: Path, folder: Path) -> None:
    """Import now any neighbour that the file's functions would import only when called."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom) and node.module:
            names = [node.module]
        for name in names:
            source = folder.joinpath(*name.split("."))
            if source.with_suffix(".py").is_file() or (source / "__init__.py").is_file():
                importlib.import_module(name)


def _is_within(module: ModuleType, folder: Path) -> bool:
    """Say whether a module is Python source that was imported from the study's own folder."""
    file = Path(getattr(module, "__file__", None) or "")
    top = folder / getattr(module, "__name__", "").partition(".")[0]
    return file.suffix == ".py" and (file == top.with_suffix(".py") or file.is_relative_to(top))
