"""What a TOML study may say: its tables, their keys, and the values that each may take."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from simlab.checks import SimlabError, choose, explain_invalid
from simlab.generate import terms
from simlab.generate.distributions import DISTRIBUTIONS, Distribution
from simlab.methods import METHODS

MAX_ROWS, MAX_REGRESSORS = 1_000_000, 100
RUN_KEYS = ("title", "reps", "seed", "batch", "grid", "cases", "data", "table")  # none can vary


def spell_key(key: str, known: Any) -> str:
    """Return a key's proper spelling, or say where it belongs or what is nearest."""
    check_placed(key.lower(), known)
    return choose("key", key, known)


def check_placed(key: str, known: Any) -> None:
    """Refuse a key that belongs in another table."""
    if key in known:
        return
    if key in (*RUN_KEYS, *Spec.model_fields):
        fixed = " It cannot vary." if key in RUN_KEYS else ""
        raise SimlabError(f"{key} is in the wrong place. Move it above the first [table].{fixed}")
    tables: dict[str, Any] = {"errors": Errors, "regressors": Regressors, "fit": Fitted}
    tables["treatment"] = Treated
    if homes := [f"{name}.{key}" for name, table in tables.items() if key in table.model_fields]:
        raise SimlabError(f"{key} is in the wrong place. Did you mean {' or '.join(homes)}?")


def _term(text: str, info: pydantic.ValidationInfo) -> str:
    if not info.context:
        check_placed(text, ())
    return terms.standard_form(text, info.context or terms.numbered(MAX_REGRESSORS))


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def as_methods(given: Any) -> Any:
    """Turn a name, or a list of names, into a table of methods with no options."""
    if isinstance(given, str | list):
        names = [given] if isinstance(given, str) else given
        return {choose("method", name, METHODS): {} for name in names}
    return given


Term = Annotated[str, AfterValidator(_term)]
Name = Annotated[str, BeforeValidator(lambda name: choose("distribution", name, DISTRIBUTIONS))]
Names = Annotated[list[Name], BeforeValidator(_listed)]
Count = Annotated[int, BeforeValidator(lambda x: int(x) if type(x) is float and x % 1 == 0 else x)]
Counts = Annotated[list[Annotated[Count, Field(ge=1, le=MAX_ROWS)]], BeforeValidator(_listed)]
Words = Annotated[list[str], BeforeValidator(_listed)]
Methods = Annotated[dict[str, dict[str, Any]], BeforeValidator(as_methods), Field(min_length=1)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, strict=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError(f"Make it a table, with keys from {', '.join(cls.model_fields)}.")
        return {spell_key(key, cls.model_fields): value for key, value in given.items()}

    @classmethod
    def read(cls, given: Any, names: terms.Names = ()) -> Self:
        """Return the checked table, or say what is wrong. `names` are those of your regressors."""
        try:
            return cls.model_validate(given, context=names)
        except pydantic.ValidationError as invalid:
            raise SimlabError(_explain(invalid.errors(), may_vary=cls is Spec)) from None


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
        with within(table):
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


class Treated(_Table):
    """The table [treatment], which makes x1 one."""

    treated: float = 0.5
    by: str = "row"
    start: Counts = Field(default=[], max_length=2)


class Data(_Table):
    """The table [data]."""

    file: str
    columns: Words = Field(min_length=1)
    cluster: str | None = None
    absorb: Words = []
    sheet: str | None = None
    decimal: str | None = None
    na: Any = None
    encoding: str | None = None


class Layout(_Table):
    """The table [table], which lays out one for a paper."""

    measures: Words = Field(default=["coverage"], min_length=1)
    methods: Words = []
    across: Words = ["measure", "method"]
    digits: Count | None = Field(default=None, ge=0, le=12)
    mcse: Literal["brackets", "largest"] = "brackets"
    caption: str | None = None
    label: str = Field(default="", pattern=r"^[A-Za-z0-9:._/-]*$")


class Fitted(_Table):
    """The table [fit]."""

    terms: list[Term] | None = None
    target: Term | None = None
    level: float = Field(default=0.95, gt=0, lt=1)
    absorb: Words = []


class Spec(_Table):
    """One condition's settings."""

    n: Count | None = Field(default=None, ge=2, le=MAX_ROWS)
    clusters: Count | None = Field(default=None, le=MAX_ROWS)
    cluster_size: Counts = []
    coefficients: dict[Term, Annotated[float, Field(ge=-1e50, le=1e50)]] = {"x1": 1.0}
    treatment: Treated | None = None
    regressors: Regressors = Field(default_factory=Regressors)
    errors: Errors = Field(default_factory=Errors)
    fit: Fitted = Field(default_factory=Fitted)
    methods: Methods = {"classical": {}}


@contextmanager
def within(table: str) -> Iterator[None]:
    """Name the table in any error."""
    try:
        yield
    except SimlabError as error:
        raise SimlabError(f"{table}: {error}") from None


def _explain(errors: list[Any], may_vary: bool) -> str:
    # A key that is missing is often one that is misspelt or misplaced, which says more.
    error = min(errors, key=lambda error: error["type"] == "missing")
    key = ".".join(part for part in error["loc"][:3] if isinstance(part, str) and part != "[key]")
    varies = may_vary and (error["type"] == "missing" or isinstance(error["input"], list))
    hint = " To vary it, list it under [grid]." if varies and error["type"] != "value_error" else ""
    return explain_invalid(error, key) + hint
