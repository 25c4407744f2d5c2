"""What a TOML study may say about one condition."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field

from simlab.checks import SimlabError, choose, explain_invalid
from simlab.regression.variants import METHODS, variant
from simlab.study.terms import factors, standard_form

DISTRIBUTIONS = ("normal", "uniform", "lognormal", "exponential", "t", "chi-square", "bernoulli")
ESTIMATORS = (*METHODS, "cluster", "WLS", "Prais-Winsten")
MAX_CELLS = 4_000_000
RUN_KEYS = ("title", "reps", "seed", "batch", "grid", "cases")  # none changes a replication


def _named(what: str, known: tuple[str, ...]) -> Any:
    return BeforeValidator(lambda name: choose(what, name, known))


Distribution = Annotated[str, _named("distribution", DISTRIBUTIONS)]
Distributions = Annotated[
    list[Distribution],
    BeforeValidator(lambda it: it if isinstance(it, list) else [it]),
    Field(min_length=1),
]
Count = Annotated[
    int, BeforeValidator(lambda it: int(it) if isinstance(it, float) and it.is_integer() else it)
]


def _check_placed(key: str, known: Any) -> None:
    """Refuse a key that is valid, but under another table."""
    if key in known:
        return
    if key in (*RUN_KEYS, *Spec.model_fields):
        fixed = " It cannot vary." if key in RUN_KEYS else ""
        raise SimlabError(f"{key} is in the wrong place. Move it above the first [table].{fixed}")
    tables: dict[str, Any] = {"errors": Errors, "regressors": Regressors, "fit": Fitted}
    if homes := [f"{name}.{key}" for name, table in tables.items() if key in table.model_fields]:
        raise SimlabError(f"{key} is in the wrong place. Did you mean {' or '.join(homes)}?")


def spell_key(key: str, known: Any) -> str:
    _check_placed(key.lower(), known)
    return choose("key", key, known)


def _term(text: str) -> str:
    _check_placed(text, ())
    return standard_form(text)


Term = Annotated[str, AfterValidator(_term)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, allow_inf_nan=False, strict=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _spell_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            raise ValueError(f"Make it a table, with keys from {', '.join(cls.model_fields)}.")
        return {spell_key(key, cls.model_fields): value for key, value in given.items()}


class _Process(_Table):
    df: float = Field(default=5.0, gt=0, le=1e6)
    sigma: float = Field(default=1.0, gt=0, le=3)
    p: float = Field(default=0.5, gt=0, lt=1)
    rho: float = Field(default=0.0, ge=-0.999, le=0.999)
    icc: float = Field(default=0.0, ge=0, le=1)


class Regressors(_Process):
    distribution: Distributions = ["normal"]
    correlation: float = Field(default=0.0, gt=-1, lt=1)
    fixed: bool = False


class Errors(_Process):
    distribution: Distribution = "normal"
    sd: float = Field(default=1.0, gt=0, le=1e50)
    gamma: float = Field(default=0.0, ge=-5, le=5)
    variance: Annotated[str, _named("variance", ("x1", "mean"))] = "x1"


class Method(_Table):
    se: Annotated[str, _named("method", ESTIMATORS)]
    lags: Count | None = None
    cosines: Count | None = None
    df: Literal["normal"] | Annotated[float, Field(gt=0)] | None = None

    @pydantic.field_validator("df", mode="before")
    @classmethod
    def _spell_normal(cls, df: Any) -> Any:
        return "normal" if str(df).lower() in ("normal", "inf") else df


def as_methods(given: Any) -> Any:
    """Let methods be a list of names, and let a method named after its `se` leave that out."""
    if isinstance(given, str):
        given = [given]
    if isinstance(given, list):
        given = {choose("method", it, ESTIMATORS): {} for it in given}
    if not isinstance(given, Mapping):
        return given
    return {
        name: {"se": name, **it} if isinstance(it, Mapping) else it for name, it in given.items()
    }


class Fitted(_Table):
    terms: list[Term] | None = None
    target: Term | None = None
    level: float = Field(default=0.95, gt=0, lt=1)


class Spec(_Table):
    n: Count = Field(ge=2, le=1_000_000)
    clusters: Count | None = Field(default=None, ge=2)
    coefficients: dict[Term, Annotated[float, Field(ge=-1e50, le=1e50)]] = {
        "intercept": 0.0,
        "x1": 1.0,
    }
    regressors: Regressors = Regressors()
    errors: Errors = Errors()
    fit: Fitted = Fitted()
    methods: Annotated[dict[str, Method], BeforeValidator(as_methods), Field(min_length=1)] = {
        "classical": Method(se="classical")
    }

    @classmethod
    def read(cls, settings: Mapping[str, Any]) -> Self:
        try:
            spec = cls.model_validate(settings)
        except pydantic.ValidationError as invalid:
            raise SimlabError(_explain(invalid.errors())) from None
        spec._check_model()
        spec._check_processes()
        return spec

    @property
    def terms(self) -> list[str]:
        """The terms that are fitted, "intercept" among them if it is."""
        if self.fit.terms is None:
            return ["intercept", *(term for term in self.coefficients if term != "intercept")]
        return sorted(dict.fromkeys(self.fit.terms), key=lambda term: term != "intercept")

    @property
    def target(self) -> str:
        slopes = [term for term in self.terms if term != "intercept"]
        return self.fit.target or (slopes or ["intercept"])[0]

    @property
    def width(self) -> int:
        """How many regressors are drawn."""
        used = (j for term in [*self.coefficients, *self.terms] for j, _ in factors(term))
        return max(used, default=0) + 1

    def _check_model(self) -> None:
        if not self.terms:
            raise SimlabError("fit.terms is empty. List at least one term.")
        if self.target not in self.terms:
            raise SimlabError(
                f"fit.target is {self.target!r}, which is not fitted. Choose from "
                f"{', '.join(self.terms)}."
            )
        if self.n <= len(self.terms):
            raise SimlabError(
                f"n is {self.n}, too few for {len(self.terms)} coefficients. Raise it to "
                f"{len(self.terms) + 1} or more."
            )
        if self.n * (self.width + len(self.terms)) > MAX_CELLS:
            raise SimlabError(
                f"n times the regressors and terms is over {MAX_CELLS:,}. Lower one of them."
            )
        for name, method in self.methods.items():
            if method.se == "Prais-Winsten" and "intercept" not in self.terms:
                raise SimlabError('Prais-Winsten needs "intercept" in fit.terms. Add it.')
            try:
                se = method.se if method.se in METHODS else "classical"
                variant(se, self.n, method.lags, method.cosines)
            except SimlabError as error:
                raise SimlabError(f"In methods.{name}: {error}") from None

    def _check_processes(self) -> None:
        x, errors, k = self.regressors, self.errors, self.width
        grouped = x.icc or errors.icc or any(it.se == "cluster" for it in self.methods.values())
        if grouped and not self.clusters:
            raise SimlabError("icc and cluster errors need groups. Set clusters to their number.")
        if (self.clusters or 0) > self.n:
            raise SimlabError(
                f"clusters is {self.clusters}, more than n. Lower it to {self.n} or less."
            )
        if len(x.distribution) not in (1, k):
            raise SimlabError(
                f"regressors.distribution lists {len(x.distribution)} names. Give one, or one "
                f"for each of x1 to x{k}."
            )
        if k > 1 and x.correlation <= -1 / (k - 1):
            raise SimlabError(
                f"regressors.correlation must be above {-1 / (k - 1):.3g} for {k} regressors."
            )
        if "bernoulli" in x.distribution and (x.rho or x.correlation or 0 < x.icc < 1):
            raise SimlabError(
                "A bernoulli regressor would not stay 0 or 1. Set its rho and correlation to "
                "0, and icc to 0 or 1."
            )
        for name, process, used in (
            ("regressors", x, x.distribution),
            ("errors", errors, [errors.distribution]),
        ):
            if "t" in used and process.df <= 2:
                raise SimlabError(f"{name}.df must be above 2, for t to have a variance.")


def _explain(errors: list[Any]) -> str:
    # A key that is missing is often one that is misspelt or misplaced, which says more.
    error = min(errors, key=lambda it: it["type"] == "missing")
    key = ".".join(it for it in error["loc"][:3] if isinstance(it, str) and it != "[key]")
    varies = error["type"] == "missing" or isinstance(error["input"], list)
    hint = " To vary it, list it under [grid]." if varies and error["type"] != "value_error" else ""
    return explain_invalid(error, key) + hint
