"""A study with the settings of one command."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.engine.results import Results
from simlab.engine.simulation import simulate
from simlab.study.loading import Study


@dataclass(frozen=True)
class Run:
    study: Study
    reps: int
    seed: int
    store: Path
    threads: int | None = None
    executor: Any = None

    def simulate(self, grid: list[dict[str, Any]], **options: Any) -> Results:
        return simulate(
            self.study.trial,
            grid,
            options.pop("reps", self.reps),
            self.seed,
            store=self.store,
            identity=self.study.identity,
            threads=self.threads,
            executor=self.executor,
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
