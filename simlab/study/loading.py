"""Read a study from a TOML or Python file."""

import ast
import functools
import json
import sys
import tomllib
from collections.abc import Iterator, Mapping
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle

from simlab.checks import SimlabError, choose
from simlab.engine.grid import check_count, conditions_of
from simlab.engine.outputs import Trial
from simlab.engine.plan import digest
from simlab.generate.generator import Generator
from simlab.lesson.experiment import import_file
from simlab.study import declared
from simlab.study.spec import Spec

_MAX_BYTES = 10**7
_RUN_KEYS = ("title", "reps", "seed", "grid", "cases")  # these never change a replication


class Study(NamedTuple):
    title: str
    trial: Trial
    conditions: list[dict[str, Any]]
    identity: str  # changes when the trial does, and not when the grid does
    reps: Any
    seed: Any
    theory: Any = None


def load(path: Path) -> Study:
    if not path.is_file():
        raise SimlabError(
            f"There is no file {path}. Check the path, or start one with simlab study --new."
        )
    if path.suffix.lower() not in (".py", ".toml") or path.stat().st_size > _MAX_BYTES:
        raise SimlabError(f"{path} is not a study. Give a .toml or .py file of up to 10 MB.")
    return _load_python(path) if path.suffix.lower() == ".py" else _load_toml(path)


def write_starter(path: Path) -> None:
    if path.suffix != ".toml":
        raise SimlabError(f"The starter is a TOML file. Name it {path.stem}.toml.")
    try:
        with path.open("xb") as file:
            file.write((resources.files("simlab.study") / "starter.toml").read_bytes())
    except OSError as error:
        raise SimlabError(f"Cannot create {path}: {error.strerror}. Choose another name.") from None


def _load_toml(path: Path) -> Study:
    try:
        given = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise SimlabError(f"{path} is not valid TOML in UTF-8: {error}. Mend it there.") from None
    base = {choose("key", key, [*_RUN_KEYS, *Spec.model_fields]): it for key, it in given.items()}
    run = {key: base.pop(key) for key in _RUN_KEYS if key in base}
    grid, cases = run.get("grid", {}), run.get("cases", [{}])
    if not (
        isinstance(grid, dict)
        and isinstance(cases, list)
        and all(isinstance(it, dict) for it in cases)
    ):
        raise SimlabError(
            "Write [grid] over keys with lists of values, and [[cases]] over each case."
        )
    points, cases = conditions_of(dict(_dotted(grid))), [dict(_dotted(case)) for case in cases]
    check_count(len(points) * len(cases))
    if both := points[0].keys() & {key for case in cases for key in case}:
        raise SimlabError(f"{min(both)} is under both [grid] and [[cases]]. Keep one.")
    conditions, trial = [case | point for case in cases for point in points], _TomlTrial(base)
    for condition in conditions:
        trial.spec(condition)
    identity = digest(json.dumps(base, sort_keys=True, default=str))
    return Study(
        str(run.get("title", path.stem)),
        trial,
        conditions,
        identity,
        run.get("reps"),
        run.get("seed"),
    )


def _dotted(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _dotted(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


class _TomlTrial:
    """Runs the file's settings, with a condition's dotted keys laid over them."""

    def __init__(self, base: dict[str, Any]) -> None:
        self._base = json.dumps(base, default=str)

    def __call__(self, rng: Generator, /, **condition: Any) -> Any:
        return declared.trial(rng, self.spec(condition))

    def spec(self, condition: dict[str, Any]) -> Spec:
        return _spec(self._base, json.dumps(condition, default=str))


@functools.lru_cache(maxsize=10_000)
def _spec(base: str, condition: str) -> Spec:
    settings = json.loads(base)
    for dotted, value in json.loads(condition).items():
        *tables, key = dotted.split(".")
        table = settings
        if tables[:1] == ["methods"] and isinstance(settings.get("methods"), list):
            settings["methods"] = {str(name): {} for name in settings["methods"]}
        for name in tables:
            table = table.setdefault(name, {})
            if not isinstance(table, dict):
                raise SimlabError(
                    f"The grid's {dotted} does not exist, as {name} is not a table. Check it."
                )
        table[key] = value
    return Spec.read(settings)


def _load_python(path: Path) -> Study:
    folder, before = path.resolve().parent, set(sys.modules)
    sys.path.insert(0, str(folder))  # as Python does for a script, so it can import its neighbours
    module = import_file(path)
    if not callable(getattr(module, "trial", None)):
        raise SimlabError(f"{path} defines no trial. Add def trial(rng, ...) and a grid.")
    own = [
        module,
        *(
            sys.modules[it]
            for it in sorted(sys.modules.keys() - before)
            if _is_within(sys.modules[it], folder)
        ),
    ]
    for each in dict.fromkeys(own):
        cloudpickle.register_pickle_by_value(each)  # workers elsewhere do not have these files
    settings = (getattr(module, name, None) for name in ("reps", "seed", "theory"))
    return Study(
        (module.__doc__ or path.stem).strip().partition("\n")[0],
        module.trial,
        conditions_of(getattr(module, "grid", None)),
        digest(*(_code(Path(str(each.__file__))) for each in dict.fromkeys(own))),
        *settings,
    )


def _is_within(module: ModuleType, folder: Path) -> bool:
    """Say whether a module is Python source that was imported from the study's own folder."""
    file = Path(getattr(module, "__file__", None) or "")
    top = folder / getattr(module, "__name__", "").partition(".")[0]
    return file.suffix == ".py" and (file == top.with_suffix(".py") or file.is_relative_to(top))


def _code(path: Path) -> str:
    """Return a file's code without comments, or settings of the run that nothing else reads."""
    tree = ast.parse(path.read_bytes())
    read = {
        it.id for it in ast.walk(tree) if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)
    }

    def matters(statement: ast.stmt) -> bool:
        match statement:
            case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                return name not in _RUN_KEYS or name in read
            case ast.Expr(ast.Constant()):
                return False
        return True

    return "\n".join(map(ast.unparse, filter(matters, tree.body)))
