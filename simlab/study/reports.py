"""What a study returns. The fields are the keys of its JSON."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simlab.engine.results import Failure, Row
from simlab.report import Report
from simlab.study.estimates import Estimates


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class StudyReport(Report):
    """What a study returns. The optional fields belong to a full run, `power` or `replay`."""

    kind: str = "study"
    seed: int
    reps: int
    params: dict[str, Any]
    results: list[Row]
    design: list[str] | None = None
    failures: list[Failure] | None = None
    sample_sizes: list[dict[str, Any]] | None = None
    power_curve: list[Row] | None = None
    replication: list[dict[str, Any]] | None = None

    def rsimsum_call(self, file: str | Path) -> str:
        """Return the R code that summarises the table of estimates, once it is saved as `file`."""
        table = self.attachments.get("_estimates.csv")
        return table.rsimsum_call(file) if isinstance(table, Estimates) else ""
