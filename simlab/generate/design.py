"""A design: how data arise, how they are fitted, and what is scored."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast

import numpy as np
from numpy.typing import ArrayLike

from simlab.checks import SimlabError, between, choose, whole
from simlab.generate import exact, terms, words
from simlab.generate.distributions.base import Clusters, places
from simlab.generate.generator import MAX_VALUES, Generator
from simlab.generate.keep import Keep
from simlab.generate.treatment import Treatment
from simlab.kernels.jit import Array
from simlab.methods import Method, find
from simlab.methods.cluster import Groups
from simlab.regression.estimate import Estimate
from simlab.regression.fit import Fit, ols
from simlab.regression.problem import same_rows
from simlab.regression.refitting import Regression

if TYPE_CHECKING:
    from simlab.generate.model import LinearModel

_ON_OFFER = ("fit", "sample", "estimates", "rng", *(key for key in dir(Fit) if key[0] != "_"))


class Sample(NamedTuple):
    """A response and its regressors, in the order that `ols` takes them."""

    y: Array
    x: Array


@dataclass(frozen=True, eq=False)
class Design:
    """A model, a sample size, and the methods whose intervals are scored against the truth.

    A design is a trial: `design(rng)` returns each method's `Estimate` for a batch. Give
    `simulate` a design, or a function of the grid's values that returns one.

    Args:
        model: How the data arise.
        n: The rows in each sample. A matrix of your own gives it.
        methods: Names or values from `simlab.methods`, or a dict of them by label.
        terms: What is fitted, "intercept" included. By default, the model's own terms.
        target: The term that is scored, by name or place. By default, the first slope.
        level: Of the intervals.
        clusters: How many equal groups of neighbouring rows there are, or each row's label.
        weights: Of the rows, in every fit.
        absorb: Fixed effects that replace the fit's intercept: "cluster", "period" (a row's place
            in its cluster), or columns of labels.
        keep: How many first intervals to keep, as `results.kept((method, "first"))`.
        score: Returns further outputs. Its arguments name what it needs: `fit`, `sample`,
            `estimates`, `rng`, or any attribute of `Fit`.

    Example:
        >>> def fan(gamma):
        ...     return Design(LinearModel((1, 2), gamma=gamma), 100, ("classical", "HC3"))
        >>> results = simulate(fan, {"gamma": [0, 0.5]}, reps=1000, seed=1)
    """

    model: "LinearModel"
    n: int = 0
    methods: Sequence[str | Method] | Mapping[str, str | Method] = ("classical",)
    _: KW_ONLY
    terms: Sequence[str] | None = None
    target: str | int | None = None
    level: float = 0.95
    clusters: ArrayLike | None = None
    weights: ArrayLike | None = None
    absorb: Sequence[Any] = ()
    keep: int = 0
    score: Callable[..., Mapping[Any, Any]] | None = None

    def __post_init__(self) -> None:
        if not hasattr(model := self.model, "truth"):
            raise SimlabError(
                "A design starts with a model, as in Design(LinearModel((1, 2)), 50)."
            )
        one = isinstance(self.absorb, str)
        vars(self)["absorb"] = (self.absorb,) if one else tuple(self.absorb)
        by_row = {"weights": self.weights, "clusters": self.clusters, "variance": model.variance}
        same_rows(by_row, model.x.row_labels)
        matrix, p = model.x.matrix, len(self.fitted)
        n = whole("n", self.n or (None if matrix is None else len(matrix)), 1, MAX_VALUES)
        if matrix is not None and n != len(matrix):
            raise SimlabError(f"n is {n}, and the regressors have {len(matrix)} rows. Leave n out.")
        if n <= p:
            raise SimlabError(
                f"n is {n}, too few for {p} coefficients. Raise it to {p + 1} or more."
            )
        vars(self)["n"] = n
        between("level", self.level, 0, 1)
        whole("keep", self.keep, 0, 10**8)
        _ = self.term, self.labelled, self.wanted, self._absorbed  # to refuse a mistake now
        for process in model.x.processes:
            if isinstance(process, Treatment):
                process.count(n, self.groups)

    @cached_property
    def fitted(self) -> list[str]:
        """The terms that are fitted, in the order of `Fit.coef`."""
        spelt = list(self.model.truth)
        if self.terms is not None:
            given, names = (
                [self.terms] if isinstance(self.terms, str) else self.terms,
                self.model.x.names,
            )
            spelt = list(dict.fromkeys(terms.standard_form(str(term), names) for term in given))
        if not (spelt := [term for term in spelt if term != "intercept" or not self.absorb]):
            raise SimlabError("terms is empty. List at least one term.")
        return sorted(spelt, key=lambda term: term != "intercept")

    @property
    def intercept(self) -> bool:
        """Whether an intercept is fitted."""
        return self.fitted[0] == "intercept"

    @cached_property
    def term(self) -> int:
        """The target's place among the `fitted` terms."""
        if self.target is None:
            return int(self.intercept and len(self.fitted) > 1)
        if not isinstance(self.target, str):
            return whole("target", self.target, 0, len(self.fitted) - 1)
        if (name := terms.standard_form(self.target, self.model.x.names)) not in self.fitted:
            raise SimlabError(
                f"target is {name!r}, which is not fitted. Choose from {', '.join(self.fitted)}."
            )
        return self.fitted.index(name)

    @property
    def truth(self) -> float:
        """The target's true coefficient, which is 0 if the model lacks that term."""
        return self.model.truth.get(self.fitted[self.term], 0.0)

    @cached_property
    def groups(self) -> Clusters:
        """Each row's cluster, counted from 0, or None."""
        if self.clusters is None:
            return None
        if not np.ndim(self.clusters):
            return np.arange(self.n) * whole("clusters", self.clusters, 2, self.n) // self.n
        return Groups.of(self.clusters, self.n).codes

    @cached_property
    def _absorbed(self) -> list[Any] | None:
        """Return each absorbed factor's labels, as `ols` takes them."""
        known = {}
        if any(isinstance(factor, str) for factor in self.absorb):
            if self.groups is None:
                raise SimlabError("absorb needs groups of rows. Set clusters to their number.")
            known = {"cluster": self.groups, "period": places(self.groups)[1]}
        labels = [
            known[choose("effect", factor, known)] if isinstance(factor, str) else factor
            for factor in self.absorb
        ]
        return labels or None

    @cached_property
    def labelled(self) -> dict[str, Method]:
        """The methods by their labels in the results, with the clusters for those that use them."""
        given: Any = [self.methods] if isinstance(self.methods, str | Method) else self.methods
        if not isinstance(given, Mapping):
            methods = list(map(find, given))
            given = {method.name: method for method in methods}
            if len(given) < len({*map(repr, methods)}):
                raise SimlabError("Two methods have one name. Give them as a dict, by label.")
        found = {label: find(method).offered(groups=self.groups) for label, method in given.items()}
        for method in found.values():
            if "groups" in method.needs and self.groups is None:
                raise SimlabError(f"{method.name} needs groups. Set clusters to their number.")
            if method.refits and self.absorb:
                raise SimlabError(f"{method.name} cannot absorb effects. Use another method.")
            method.settings(self.n)
        return found

    @cached_property
    def wanted(self) -> list[str]:
        """What `score` asks for."""
        if self.score is None:
            return []
        names = inspect.signature(self.score).parameters
        return [choose("argument of score", name, _ON_OFFER) for name in names]

    @property
    def custom(self) -> bool:
        """Whether the design runs any function of the user's."""
        parts = [self.model.errors, *self.model.x.processes, *self.labelled.values()]
        built_in = all(type(part).__module__.startswith("simlab.") for part in parts)
        return not built_in or callable(self.model.variance) or self.score is not None

    def replace(self, **changes: Any) -> Self:
        """Return a copy with other values for any of the design's or its model's arguments."""
        own, theirs = [*self.__dataclass_fields__], [*self.model.__dataclass_fields__]
        changes = {choose("setting", name, own + theirs): new for name, new in changes.items()}
        if of_model := {name: changes.pop(name) for name in theirs if name in changes}:
            changes["model"] = dataclasses.replace(changes.get("model", self.model), **of_model)
        return dataclasses.replace(self, **changes) if changes else self

    def __call__(self, rng: Generator) -> dict[Any, Any]:
        """Return each method's `Estimate` for a batch, and what `keep` and `score` add."""
        estimates, found = self._run(rng)
        outputs: dict[Any, Any] = dict(estimates)
        if self.keep:
            outputs |= {(label, "first"): Keep(outputs[label], self.keep) for label in estimates}
        if self.score:
            found |= {"estimates": estimates, "rng": rng}
            scored = self.score(*(found[name] for name in self.wanted))
            if not isinstance(scored, Mapping):
                raise SimlabError('score must return a dict, such as {("fit", "r2"): r2}.')
            outputs |= scored
        return outputs

    @np.errstate(all="ignore")  # a sample that overflows fails, and is counted
    def _run(self, rng: Generator) -> tuple[dict[str, Estimate], dict[str, Any]]:
        y, x = sample = self.model.draw(rng, self.n, self.groups)
        methods, columns = self.labelled.values(), self.columns(x)
        residuals = any(method.uses_residuals for method in methods)
        residuals |= not {*self.wanted} <= {"estimates", "rng", "sample", "coef", "r2"}
        regression = Regression(
            y,
            columns,
            self.intercept,
            self.weights,
            residuals=residuals,
            absorb=self._absorbed,
            factors=self._factors(x),
        )
        estimates = {}
        for label, method in self.labelled.items():
            variance = self.model.scale(x) ** 2 if "variance" in method.needs else None
            ready = method.offered(variance=variance, rng=rng)
            estimates[label] = regression.estimate(ready, self.term, self.truth, self.level)
        found: dict[str, Any] = {"sample": sample}
        for name in {*self.wanted} - {"sample", "estimates", "rng"}:
            found[name] = regression.fit if name == "fit" else getattr(regression.fit, name)
        return estimates, found

    def _factors(self, x: Array) -> dict[bytes, Any] | None:
        """Return where the factors of fixed regressors are kept from one batch to the next."""
        if x.ndim == 3:
            return None
        key = b"" if x is self.model.x.matrix else x.tobytes()
        if (kept := vars(self).get("_kept")) is None or kept[0] != key:
            kept = vars(self)["_kept"] = key, {}
        return cast(dict[bytes, Any], kept[1])

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_kept": None}

    def columns(self, x: Array) -> Any:
        """Return the fitted slopes' columns, as `ols` takes them, from a sample's regressors."""
        slopes, names = self.fitted[self.intercept :], self.model.x.names
        if tuple(slopes) == terms.numbered(len(names)) == names:
            return x
        return {term: terms.column(term, names, x) for term in slopes}

    def samples(self, seed: int, count: int, *, start: int = 0) -> Sample:
        """Return `count` replications' samples as a batch: y (count, n) and x (count, n, k).

        x is (n, k) if it is fixed.
        """
        return self.model.draw(Generator(seed, count, start=start), self.n, self.groups)

    def sample(self, seed: int, replication: int = 0) -> Sample:
        """Return the sample that a run with this seed has in a replication: y (n,) and x (n, k)."""
        y, x = self.samples(seed, 1, start=replication)
        return Sample(y[0], x[0] if x.ndim == 3 else x)

    def fit(self, sample: tuple[Array, Array]) -> Fit:
        """Fit the design's terms to a sample, or a batch of them, by least squares."""
        y, x = sample
        return ols(y, self.columns(x), self.intercept, self.weights, absorb=self._absorbed)

    def data(self, seed: int, replication: int = 0) -> dict[str, Any]:
        """Return a replication's y and fitted terms, with any weights and clusters, as columns."""
        y, x = self.sample(seed, replication)
        slopes, weights = self.fitted[self.intercept :], self.weights
        if any("variance" in method.needs for method in self.labelled.values()):
            weights = self.model.scale(x) ** -2
        columns = {"y": y} | {term: terms.column(term, self.model.x.names, x) for term in slopes}
        further = {"weight": weights, "cluster": self.groups}
        for j, (name, labels) in enumerate(zip(self.absorb, self._absorbed or (), strict=True), 1):
            further[name if isinstance(name, str) else f"effect{j}"] = labels
        return columns | {name: values for name, values in further.items() if values is not None}

    def exact(self, seed: int, *, most_rows: int = 200) -> dict[tuple[str, str], float]:
        """Return what is known without simulating, by (method, measure).

        Args:
            seed: The run's, which decides regressors that are drawn once and then fixed.
            most_rows: The largest n for answers that need n by n matrices.
        """
        return {} if self.absorb else exact.measures(self, seed, most_rows)

    def describe(self) -> str:
        """Return a paragraph on how the data arise and how they are analysed."""
        return words.describe(self)
