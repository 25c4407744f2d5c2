"""A study with the settings of one command."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.engine.trials import bind
from simlab.generate.generator import Generator
from simlab.regression.estimate import Estimate
from simlab.study.loading import Study
from simlab.study.tables import Condition, Factors


@dataclass(frozen=True)
class Run:
    """A study, and how it is to be run."""

    study: Study
    reps: int
    seed: int
    store: str | Path | None = None
    threads: int | None = None
    executor: Any = None
    fresh: bool = False

    @cached_property
    def factors(self) -> Factors:
        """The names in the conditions, and how their values are written."""
        return Factors(self.study.conditions)

    def estimates(self, condition: Condition) -> dict[str, Estimate]:
        """Return each method's estimates for two replications, which show its level and its df."""
        outputs = bind(self.study.trial, condition)(Generator(self.seed, 2, start=1))
        return {str(key): found for key, found in outputs.items() if isinstance(found, Estimate)}

    def levels(self, condition: Condition) -> dict[str, float]:
        """Return the level of each method's intervals."""
        return {method: estimate.level for method, estimate in self.estimates(condition).items()}

    def simulate(self, grid: list[Condition], **options: Any) -> Results:
        """Run these conditions, with any further options of `simulate`."""
        return simulate(
            self.study.trial,
            grid,
            self.reps,
            self.seed,
            all_measures=True,
            store=self.store,
            fresh=self.fresh,
            threads=self.threads,
            executor=self.executor,
            batch=self.study.batch,
            **options,
        )

    def facts(self, **params: Any) -> dict[str, Any]:
        """Return what every record of this run begins with."""
        described = {
            "title": self.study.title,
            "identity": self.study.identity,
            "conditions": len(self.study.conditions),
        }
        return {"seed": self.seed, "reps": self.reps, "params": described | params}
