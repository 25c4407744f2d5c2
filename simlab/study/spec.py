"""What a TOML study may say about one condition, and the `Design` that it amounts to."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from simlab.checks import SimlabError, choose, explain_invalid
from simlab.generate import terms
from simlab.generate.design import Design
from simlab.generate.distributions import DISTRIBUTIONS, Distribution
from simlab.generate.model import LinearModel
from simlab.methods import METHODS, Method, find

MAX_CELLS, MAX_REGRESSORS = 4_000_000, 100
RUN_KEYS = ("title", "reps", "seed", "batch", "grid", "cases")  # none changes a replication
_FROM_THE_DESIGN = {"groups", "times", "variance", "rng"}  # options that a file cannot set


def spell_key(key: str, known: Any) -> str:
    """Return a key's proper spelling, or say where it belongs or what is nearest."""
    _check_placed(key.lower(), known)
    return choose("key", key, known)


def _check_placed(key: str, known: Any) -> None:
    if key in known:
        return
    if key in (*RUN_KEYS, *Spec.model_fields):
        fixed = " It cannot vary." if key in RUN_KEYS else ""
        raise SimlabError(f"{key} is in the wrong place. Move it above the first [table].{fixed}")
    tables: dict[str, Any] = {"errors": Errors, "regressors": Regressors, "fit": Fitted}
    if homes := [f"{name}.{key}" for name, table in tables.items() if key in table.model_fields]:
        raise SimlabError(f"{key} is in the wrong place. Did you mean {' or '.join(homes)}?")


def _term(text: str) -> str:
    _check_placed(text, ())
    return terms.standard_form(text, terms.numbered(MAX_REGRESSORS))


def as_methods(given: Any) -> Any:
    """Turn a name, or a list of names, into a table of methods with no options."""
    if isinstance(given, str | list):
        names = [given] if isinstance(given, str) else given
        return {choose("method", name, METHODS): {} for name in names}
    return given


Term = Annotated[str, AfterValidator(_term)]
Name = Annotated[str, BeforeValidator(lambda name: choose("distribution", name, DISTRIBUTIONS))]
Names = Annotated[list[Name], BeforeValidator(lambda x: x if isinstance(x, list) else [x])]
Count = Annotated[int, BeforeValidator(lambda x: int(x) if type(x) is float and x % 1 == 0 else x)]
Methods = Annotated[dict[str, dict[str, Any]], BeforeValidator(as_methods), Field(min_length=1)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, strict=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError(f"Make it a table, with keys from {', '.join(cls.model_fields)}.")
        return {spell_key(key, cls.model_fields): value for key, value in given.items()}


_PARAMETERS: dict[str, Any] = {
    name: (float | None, None) for kind in DISTRIBUTIONS.values() for name in kind.parameters()
}


class _Process(pydantic.create_model("_Shape", __base__=_Table, **_PARAMETERS)):  # type: ignore[misc]
    rho: float = Field(default=0.0, ge=-0.999, le=0.999)
    icc: float = Field(default=0.0, ge=0, le=1)
    panel: bool = False

    def build(self, table: str, name: str, **more: Any) -> Distribution:
        kind = DISTRIBUTIONS[name]
        keys = {*kind.parameters(), "rho", "icc", "panel"}
        with _within(table):
            return kind(**self.model_dump(include=keys, exclude_none=True), **more)


class Regressors(_Process):
    """The table [regressors]."""

    distribution: Names = Field(default=["normal"], min_length=1)
    correlation: float = Field(default=0.0, gt=-1, lt=1)
    fixed: bool = False


class Errors(_Process):
    """The table [errors]."""

    distribution: Name = "normal"
    sd: float = Field(default=1.0, gt=0, le=1e50)
    gamma: float = Field(default=0.0, ge=-5, le=5)
    variance: str = "x1"


class Fitted(_Table):
    """The table [fit]."""

    terms: list[Term] | None = None
    target: Term | None = None
    level: float = Field(default=0.95, gt=0, lt=1)


class Spec(_Table):
    """One condition's settings."""

    n: Count = Field(ge=2, le=1_000_000)
    clusters: Count | None = None
    coefficients: dict[Term, Annotated[float, Field(ge=-1e50, le=1e50)]] = {"x1": 1.0}
    regressors: Regressors = Regressors()
    errors: Errors = Errors()
    fit: Fitted = Fitted()
    methods: Methods = {"classical": {}}


def read_design(settings: Mapping[str, Any]) -> Design:
    """Return the design that one condition's settings describe, or say what is wrong with them."""
    try:
        spec = Spec.model_validate(settings)
    except pydantic.ValidationError as invalid:
        raise SimlabError(_explain(invalid.errors())) from None
    x, errors = spec.regressors, spec.errors
    k = terms.count_regressors([*spec.coefficients, *(spec.fit.terms or [])])
    if len(x.distribution) not in (1, k):
        raise SimlabError(
            f"regressors.distribution lists {len(x.distribution)} names. Give one, or one "
            f"for each of x1 to x{k}."
        )
    model = LinearModel(
        spec.coefficients,
        [x.build("regressors", name) for name in x.distribution] * (k // len(x.distribution)),
        errors.build("errors", errors.distribution, sd=errors.sd),
        errors.gamma,
        variance=errors.variance,
        correlation=x.correlation,
        fixed=x.fixed,
    )
    methods = {label: _method(label, given, spec.n) for label, given in spec.methods.items()}
    design = Design(model, spec.n, methods, clusters=spec.clusters, **dict(spec.fit))
    if spec.n * (k + len(design.fitted)) > MAX_CELLS:
        raise SimlabError(
            f"n times the regressors and terms is over {MAX_CELLS:,}. Lower one of them."
        )
    return design


def _method(label: str, given: dict[str, Any], n: int) -> Method:
    with _within(f"methods.{label}"):
        options = {key.lower(): value for key, value in given.items()}
        method = find(str(options.pop("se", label)))
        if str(options.get("df")).lower() in ("normal", "inf"):
            options["df"] = math.inf
        for key, value in options.items():
            _check_placed(key, method.options)
            if key in _FROM_THE_DESIGN or type(value) not in (int, float):
                raise SimlabError(f"{key} cannot be {value!r}. Give a number, or leave it out.")
        method = method.using(**options)
        method.settings(n)
        return method


@contextmanager
def _within(table: str) -> Iterator[None]:
    try:
        yield
    except SimlabError as error:
        raise SimlabError(f"{table}: {error}") from None


def _explain(errors: list[Any]) -> str:
    # A key that is missing is often one that is misspelt or misplaced, which says more.
    error = min(errors, key=lambda error: error["type"] == "missing")
    key = ".".join(part for part in error["loc"][:3] if isinstance(part, str) and part != "[key]")
    varies = error["type"] == "missing" or isinstance(error["input"], list)
    hint = " To vary it, list it under [grid]." if varies and error["type"] != "value_error" else ""
    return explain_invalid(error, key) + hint
