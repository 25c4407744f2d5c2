"""What `simulate` is given, tied to one condition: a trial, a design, or a maker of designs."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

from simlab.checks import SimlabError
from simlab.engine.compiling import Compiled, compile_trial
from simlab.engine.labels import Labelled
from simlab.engine.outputs import Key, Trial, unmasked
from simlab.generate.design import Design
from simlab.generate.generator import Generator


@dataclass(eq=False)
class BoundTrial:
    """A trial in one condition, to be called with a generator alone.

    Attributes:
        function: A trial or, if it `makes_designs`, a design or a function of the condition.
        values: The condition's values, which `function` takes by keyword.
    """

    function: Callable[..., Any]
    values: dict[str, Any]
    makes_designs: bool

    @cached_property
    def design(self) -> Design | None:
        """The condition's design, or None for a free-form trial."""
        if not self.makes_designs:
            return None
        if isinstance(self.function, Design):
            return self.function.replace(**self.values)
        if not isinstance(design := self.function(**self.values), Design):
            raise _mismatch("it takes no rng, and returns no Design", self.values)
        return design

    @property
    def is_free_form(self) -> bool:
        """Whether a batch runs any of the user's code, which may be unsound."""
        return self.design is None or self.design.custom

    def program(self, seed: int) -> Compiled | None:
        """Return the trial compiled for the run's seed, or None if it cannot be."""
        lock, programs = vars(self).setdefault("programs", (threading.Lock(), {}))
        with lock:
            if seed not in programs:
                home = getattr(self.function, "__globals__", {}) if self.is_free_form else None
                programs[seed] = compile_trial(self, seed, home)
        return cast(Compiled | None, programs[seed])

    def release(self) -> None:
        """Let go of the design, its factors and the program, until they are next needed."""
        vars(self).pop("design", None)
        vars(self).pop("programs", None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "programs"}

    def __call__(self, rng: Generator) -> dict[Key, Any]:
        outputs = self.design(rng) if self.design else self.function(rng, **self.values)
        if not isinstance(outputs, Mapping) or not outputs:
            raise SimlabError(
                "A trial must return a dict of at least one result, such as "
                "{'slope': fit.coef[:, 1]}."
            )
        return {key: unmasked(output) for key, output in outputs.items()}


def bind(trial: Trial, condition: dict[str, Any]) -> BoundTrial:
    """Tie anything that `simulate` takes to a condition.

    Example:
        >>> trial = bind(lambda rng, n: {"mean": rng.normal(n).mean(axis=-1)}, {"n": 5})
        >>> trial(Generator(seed=1, batch=3))["mean"].shape
        (3,)
    """
    if isinstance(trial, Labelled):
        return bind(trial.function, trial.resolve(condition))
    if isinstance(trial, Design):
        return BoundTrial(trial, condition, makes_designs=True)
    signature = inspect.signature(trial)
    first = next(iter(signature.parameters.values()), None)
    takes_rng = first is not None and (first.name == "rng" or first.kind is first.VAR_POSITIONAL)
    if not takes_rng and _call_error(signature, **condition) is None:
        return BoundTrial(trial, condition, makes_designs=True)
    if error := _call_error(signature, None, **condition):
        raise _mismatch(str(error), condition)
    return BoundTrial(trial, condition, makes_designs=False)


def _call_error(signature: inspect.Signature, /, *args: Any, **keywords: Any) -> TypeError | None:
    try:
        signature.bind(*args, **keywords)
    except TypeError as error:
        return error
    return None


def _mismatch(cause: str, condition: dict[str, Any]) -> SimlabError:
    return SimlabError(
        f"The trial does not match the grid: {cause}. "
        f"Define it as trial({', '.join(['rng', *map(str, condition)])})."
    )
