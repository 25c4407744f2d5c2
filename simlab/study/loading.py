"""Read a study from a TOML or Python file."""

import ast
import importlib
import json
import sys
from importlib import resources
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from simlab.checks import DEFAULT_SEED, SimlabError
from simlab.engine.grid import Labels, conditions_of
from simlab.engine.outputs import Trial
from simlab.engine.plan import digest
from simlab.study import varying
from simlab.study.settings import read_settings
from simlab.study.spec import RUN_KEYS, Spec, spell_key
from simlab.user_files import import_file

MAX_BYTES = 10**7
_REPS = 10_000


class Study(NamedTuple):
    """What a study file defines."""

    title: str
    trial: Trial
    conditions: list[dict[str, Any]]
    identity: str  # changes when the trial does, and not when the grid does
    reps: Any
    seed: Any
    batch: Any
    theory: Any = None
    n: Any = None  # where the file fixes it outside the grid


def load(path: Path) -> Study:
    """Read a TOML study, or execute a Python one."""
    if not path.is_file():
        raise SimlabError(
            f"There is no file {path}. Check the path, or start one with simlab study --new."
        )
    if path.suffix.lower() not in (".py", ".toml") or path.stat().st_size > MAX_BYTES:
        raise SimlabError(f"{path} is not a study. Give a .toml or .py file of up to 10 MB.")
    return _load_python(path) if path.suffix.lower() == ".py" else _load_toml(path)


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
    base = {spell_key(key, [*RUN_KEYS, *Spec.model_fields]): it for key, it in given.items()}
    run = {key: base.pop(key) for key in RUN_KEYS if key in base}
    conditions = _distinct(varying.conditions(run.get("grid", {}), run.get("cases", [{}])))
    trial = varying.DeclaredTrial(base)
    trial.check(conditions)
    return Study(
        str(run.get("title", path.stem)),
        trial,
        conditions,
        digest(json.dumps(base, sort_keys=True)),
        run.get("reps", _REPS),
        run.get("seed", DEFAULT_SEED),
        run.get("batch"),
        n=base.get("n"),
    )


def _distinct(conditions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return list({repr(sorted(it.items())): it for it in conditions}.values())


def _load_python(path: Path) -> Study:
    folder, before = path.resolve().parent, set(sys.modules)
    sys.path.insert(0, str(folder))  # as Python does for a script, so it can import its neighbours
    module = import_file(path)
    if not callable(getattr(module, "trial", None)):
        raise SimlabError(f"{path} defines no trial. Add def trial(rng, ...) and a grid.")
    _import_neighbours(path, folder)
    imported = (sys.modules[name] for name in sorted(sys.modules.keys() - before))
    neighbours = [it for it in imported if it is not module and _is_within(it, folder)]
    for each in module, *neighbours:
        cloudpickle.register_pickle_by_value(each)  # workers elsewhere do not have these files

    labels = Labels(conditions_of(getattr(module, "grid", None)))
    # A label does not show an edit to a lambda or an object, so then the grid is part of the trial.
    ignored = {"reps", "seed"}
    if all(map(_is_told_by_its_label, labels.values.values())):
        ignored.add("grid")
    sources = [_code(Path(str(it.__file__)), set()) for it in neighbours]
    theory = getattr(module, "theory", None)
    return Study(
        (module.__doc__ or path.stem).strip().partition("\n")[0],
        labels.adapt(module.trial),
        _distinct(labels.conditions),
        digest(_code(path, ignored), *sources),
        getattr(module, "reps", _REPS),
        getattr(module, "seed", DEFAULT_SEED),
        getattr(module, "batch", None),
        labels.adapt(theory) if callable(theory) else None,  # it may be simlab.theory, imported
    )


def _is_told_by_its_label(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_told_by_its_label, value))
    if isinstance(value, dict):
        return all(map(_is_told_by_its_label, value.values()))
    if isinstance(value, FunctionType):
        return "<" not in value.__qualname__  # neither a lambda nor made by another function
    return isinstance(value, str | int | float | np.ndarray | np.generic | np.ufunc | None)


def _import_neighbours(path: Path, folder: Path) -> None:
    """Import now any neighbour that the file's functions would import only when called."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        names = [it.name for it in node.names] if isinstance(node, ast.Import) else []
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


def _code(path: Path, ignored: set[str]) -> str:
    """Return a file's code without comments, or `ignored` settings that nothing else reads."""
    tree = ast.parse(path.read_bytes())
    read = {
        it.id for it in ast.walk(tree) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)
    }

    def matters(statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                return name not in ignored or name in read
            case ast.Expr(ast.Constant()):
                return False
        return True

    return "\n".join(map(ast.unparse, filter(matters, tree.body)))
