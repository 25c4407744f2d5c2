"""The period of each row, from which follow order, lags and gaps."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simlab.checks import SimlabError
from simlab.data import dates
from simlab.data.table import Column, Table, name_rows
from simlab.kernels.jit import Array

SERIES_APART = 2**28  # periods: no lag reaches from one series into the next
MAX_HOLIDAYS = 3  # in a row, as at Christmas; a market that is shut for longer has a gap
# 202412, 2024.12, 20244 and 2024.4: the factor that makes them whole, their base, and their count
_PARTS_OF_YEARS = (1, 100, 12), (100, 100, 12), (1, 10, 4), (10, 10, 4)

Indexes = NDArray[np.intp]


@dataclass(frozen=True)
class Calendar:
    """When each row of a table was observed.

    Attributes:
        order: The indexes of the rows that have a time, by series and then by time.
        periods: Their periods, counted from 0. A step of more than 1 is a gap.
        n: The rows of the table.
    """

    order: Indexes
    periods: Indexes
    n: int

    @classmethod
    def of(cls, table: Table, time: str, groups: pd.Categorical | None) -> "Calendar":
        """Read the column `time`. Each group is a series of its own."""
        series = np.zeros(table.n, int) if groups is None else groups.codes
        readings = dates.readings(table, time)
        times = readings or [_plain_numbers(table, time)]
        timed = np.flatnonzero(np.isfinite(times[0]) & (series >= 0))
        order, *others = (timed[np.lexsort((when[timed], series[timed]))] for when in times)
        if not all(np.array_equal(order, other) for other in others):
            raise dates.unclear(time)
        within = np.diff(series[order]) == 0
        if (tied := within & (np.diff(times[0][order]) == 0)).any():
            raise SimlabError(
                f"Two rows have the same time: {name_rows(order[tied.argmax() :][:2] + 1)}. "
                "If the table holds several series, name the column that tells them apart with "
                "--cluster."
            )
        clocks = (_trading_days(when[order]) if readings else when[order] for when in times)
        steps = np.full(len(order), SERIES_APART)
        steps[1:][within] = min((_steps(np.diff(clock)[within]) for clock in clocks), key=np.sum)
        calendar = cls(order, steps.cumsum() - SERIES_APART, table.n)
        if len(calendar.gaps):
            table.notes.append(f"{time} skips a period or more before {name_rows(calendar.gaps)}.")
        return calendar

    @property
    def by_row(self) -> Array:
        """The period of each row of the table, or NaN."""
        return pd.Series(self.periods, self.order).reindex(range(self.n)).to_numpy(float)

    @property
    def gaps(self) -> Indexes:
        """The numbers of the rows that follow a gap in their series."""
        steps = np.diff(self.periods)
        return self.order[1:][(steps > 1) & (steps < SERIES_APART)] + 1

    def lag(self, column: Column, periods: int) -> Any:
        """Return each row's value so many periods before, or missing if there is no such row."""
        earlier = pd.Index(self.periods).get_indexer(pd.Index(self.periods - periods))
        source = np.full(self.n, -1)
        source[self.order] = np.where(earlier < 0, -1, self.order[earlier])
        return pd.api.extensions.take(column, source, allow_fill=True)


def _plain_numbers(table: Table, name: str) -> Array:
    """Return times that are numbers, on a scale on which 202412 and 202501 are neighbours."""
    when = table.column(name)
    if isinstance(when, pd.Categorical):
        raise dates.unclear(name)
    known = np.isfinite(when)
    for factor, base, count in _PARTS_OF_YEARS:
        year, part = np.divmod((when * factor).round(6), base)
        if np.all((abs(year - 2000) < 500) & np.isin(part, np.arange(1, count + 1)), where=known):
            return np.asarray(year * count + part)
    if np.all(abs(when - 20_000_000) < 5_000_000, where=known):
        texts = pd.Index(np.nan_to_num(when).astype(int)).astype(str)
        days = dates.days(pd.to_datetime(texts, format="%Y%m%d", errors="coerce", utc=True))
        if np.isfinite(days[known]).all():  # such as 20240131
            days[known] = _trading_days(days[known])
            return days
    return when


def _trading_days(days: Array) -> Array:
    """Count daily dates without the weekdays and the holidays on which no row falls."""
    distinct, which = np.unique(days, return_inverse=True)
    open_days = distinct.astype(int).astype("datetime64[D]")
    is_open = np.isin(np.arange(7), pd.DatetimeIndex(open_days).day_of_week)
    # In a short series, a missing weekday may just be a gap.
    shut_weekly = not is_open.all() if len(distinct) > 20 else not is_open[5:].any()
    spans = np.diff(distinct)
    if not (shut_weekly and len(spans) and spans.min() >= 1 and np.median(spans) < 4):
        return days
    steps = np.busday_count(open_days[:-1], open_days[1:], weekmask=is_open)
    return np.append(0.0, np.where(steps > 1 + MAX_HOLIDAYS, steps, 1).cumsum())[which]


def _steps(spans: Array) -> Any:
    """Return spans of time in periods. A period is the shortest span that is at all common."""
    if not len(spans):
        return spans
    shortest = np.quantile(spans, 0.1, method="lower")
    period = spans[(spans >= shortest) & (spans < 1.5 * shortest)].mean()  # months differ a little
    return np.clip(np.rint(spans / period), 1, SERIES_APART // 2)
