"""Whether a profile's share of sessions is moving, by more than chance and the weekly rhythm.

Days are laid out as a table of weeks by weekdays that ends with the last complete day, and a day
is only ever compared with the same weekday. With no times, a batch stands for a week.
"""

from dataclasses import dataclass

import numpy as np

from smds_cli.answers.statistics import allowance, beyond_rounding, moved, ratio
from smds_cli.model import Array
from smds_cli.results.profiles import Trend
from smds_cli.visits.calendar import Calendar

MIN_WEEKDAYS = 3  # of the latest week that can be compared with an earlier one
BASELINE_WEEKS = 4
MIN_Z = 3.0
MIN_RATIO = 1.25
QUIET_SHARE = 0.01
QUIET_FRACTION = 0.15  # of the profile's best week
WANDER_WEEKS = range(8, 17)
MEDIAN_CHI_SQUARE = 0.455
SLOW_SPANS, MIN_SLOW_STEP = (4, 13), 1.1  # weeks, and the change from each such span to the next
FEWEST_A_WEEK = 15  # with fewer sessions, not even a doubling would be clear
LAST_DAYS, HARDLY_EVER = 3, 0.1
RISING = ("emerging", "growing", "returning")

TOO_FEW_BATCHES = "Too little data for trends: with no times, it takes two full batches."
TOO_SHORT = (
    f"Too little history for trends: it takes {7 + MIN_WEEKDAYS} full days to tell them from the "
    "weekly rhythm."
)
TOO_SPARSE = "Too little history for trends: the latest week, or all before it, is mostly empty."


def day_edges(calendar: Calendar) -> Array:
    """The bounds of the complete days, in UTC seconds; none if the calendar goes by the hour."""
    edges = calendar.edges[:1] if calendar.unit == "hour" else calendar.complete_edges()
    if calendar.unit in ("week", "batch"):
        weeks = np.arange(len(edges))
        return np.interp(np.arange(7 * weeks[-1] + 1) / 7, weeks, edges).round().astype(np.int64)
    return edges


def obstacle(daily_totals: Array) -> str | None:
    """Why these days cannot show trends, if they cannot."""
    if len(daily_totals) < 7 + MIN_WEEKDAYS:
        return TOO_SHORT
    totals = _by_week(daily_totals)
    comparable = (totals[-1] > 0) & totals[:-1].any(axis=0)
    return TOO_SPARSE if comparable.sum() < MIN_WEEKDAYS else None


def trend(daily_counts: Array, daily_totals: Array) -> Trend:
    """A profile's trend in the latest week, for days that have no `obstacle`."""
    label = _of_weeks(daily_counts, daily_totals)
    recent = daily_counts[daily_totals > 0][-7:]
    if label not in RISING or recent[-LAST_DAYS:].any():
        return label
    # The rise may be a burst that is over, or the profile may never come on these weekdays.
    usual = _by_week(daily_counts)[-1 - BASELINE_WEEKS : -1].sum(axis=0)
    if usual.sum() < FEWEST_A_WEEK:
        return "too little data"
    return label if usual[-LAST_DAYS:].sum() < HARDLY_EVER * usual.sum() else "fading"


def _of_weeks(daily_counts: Array, daily_totals: Array) -> Trend:
    counts, totals = _by_week(daily_counts), _by_week(daily_totals)
    logged = totals.any(axis=1)
    history = _History(counts[logged], totals[logged])
    weeks = np.arange(logged.sum())
    quiet = history.quiet_weeks()
    now = _final_run(quiet)
    earlier = weeks[: now[0]]
    if quiet[-1] and history.direction(earlier[~quiet[earlier]], now) < 0:
        return "dormant"
    if not quiet[-1] and len(earlier) and len(now) <= BASELINE_WEEKS:
        lull = _final_run(quiet[earlier])
        if history.direction(lull, now) > 0:
            if history.direction(now[:-1], now[-1:]) < 0:
                return "fading"
            past = np.flatnonzero(~quiet[earlier])
            return "returning" if history.direction(past, lull) < 0 else "emerging"
    direction = history.direction(weeks[-1 - BASELINE_WEEKS : -1], weeks[-1:], history.wander())
    if direction := direction or history.slow_direction():
        return "growing" if direction > 0 else "fading"
    return "stable" if history.is_ample() else "too little data"


@dataclass(frozen=True)
class _History:
    """A profile's sessions and all sessions, by week and weekday."""

    counts: Array
    totals: Array

    def quiet_weeks(self) -> Array:
        """Weeks in which the profile is as good as absent: a few strays will always match it."""
        counts, totals = self.counts.sum(axis=1), self.totals.sum(axis=1)
        quiet: Array = counts <= QUIET_SHARE * totals
        # Both its share and its sessions a day must be low: a flood of others lowers only one.
        for exposure in (totals, (self.totals > 0).sum(axis=1)):
            best = ((counts - np.sqrt(counts)) / exposure).max()
            quiet &= counts / exposure <= QUIET_FRACTION * best
        return quiet

    def direction(self, before: Array, after: Array, min_dispersion: float = 1) -> int:
        """1 for a clear rise between two sets of weeks, -1 for a clear fall, else 0.

        This is the Mantel-Haenszel test over weekdays, widened by the observed dispersion.
        """
        shared = np.flatnonzero(self.totals[before].any(axis=0) & self.totals[after].any(axis=0))
        old, new = (self._part(weeks, shared) for weeks in (before, after))
        old_hits, old_all = old.counts.sum(axis=0), old.totals.sum(axis=0)
        new_hits, new_all = new.counts.sum(axis=0), new.totals.sum(axis=0)
        size = old_all + new_all
        share = (old_hits + new_hits) / size
        excess = new_hits - share * new_all
        variance = share * (1 - share) * old_all * new_all / (size - 1)
        if not variance.any():
            return 0
        dispersion, freedom = self._part(np.concatenate([before, after]), shared).dispersion()
        dispersion = max(min_dispersion, dispersion * allowance(freedom, MIN_Z))
        if not _significant(excess, variance * dispersion):
            return 0
        was, is_now = (old_hits * new_all / size).sum(), (new_hits * old_all / size).sum()
        # A share also moves when the others do; the profile's own sessions must move with it.
        by_share = int(moved(was, is_now, MIN_RATIO))
        by_day = moved(old.sessions_per_day(), new.sessions_per_day(), MIN_RATIO**0.5)
        return by_share if by_share == by_day else 0

    def slow_direction(self) -> int:
        """A change that went on through four spans of weeks, and is clear from first to last."""
        count = len(self.counts)
        for span in sorted({min(most, count // 4) for most in SLOW_SPANS} - {0, 1}):
            spans = np.arange(count - 4 * span, count).reshape(4, span)
            shares = self.counts[spans].sum(axis=(1, 2)) / self.totals[spans].sum(axis=(1, 2))
            steps = moved(shares[:-1], shares[1:], MIN_SLOW_STEP)
            if steps.sum() and steps.sum() == 3 * self.direction(spans[0], spans[3], self.wander()):
                return int(steps[0])
        return 0

    def is_ample(self) -> bool:
        """Whether the latest weeks have sessions enough, for their scatter, to show a change."""
        weeks = np.arange(len(self.counts))[-1 - BASELINE_WEEKS :]
        recent = self._part(weeks, np.flatnonzero(self.totals[weeks].any(axis=0)))
        dispersion, freedom = recent.dispersion()
        widening = max(1, dispersion * allowance(freedom, MIN_Z))
        return 7 * recent.sessions_per_day() >= FEWEST_A_WEEK * widening

    def dispersion(self) -> tuple[float, int]:
        """Pearson's dispersion about a level per week and weekday, and its degrees of freedom."""
        fitted = self.totals.copy()
        for axis in (0, 1) * 3:
            fitted *= ratio(*(cells.sum(axis, keepdims=True) for cells in (self.counts, fitted)))
        variance = fitted * np.maximum(1 - ratio(fitted, self.totals), 0.05)
        cells = (self.totals > 0) & self.counts.any(axis=0)
        freedom = int(cells.sum() - cells.any(axis=0).sum() - cells.any(axis=1).sum() + 1)
        misfit = ratio(np.square(self.counts - fitted), variance).sum()
        return float(misfit) / max(freedom, 1), freedom

    def wander(self) -> float:
        """The dispersion of whole weeks: how much the share has moved from one to the next."""
        past = slice(-WANDER_WEEKS.stop, -1)
        counts, totals = self.counts[past].sum(axis=1), self.totals[past].sum(axis=1)
        if len(counts) not in WANDER_WEEKS:
            return 1
        share = (counts[1:] + counts[:-1]) / (totals[1:] + totals[:-1])
        variance = share * (1 - share) * (1 / totals[1:] + 1 / totals[:-1])
        steps = ratio(np.square(np.diff(counts / totals)), variance)
        return max(1, float(np.sort(steps)[(len(steps) - 1) // 2]) / MEDIAN_CHI_SQUARE)

    def sessions_per_day(self) -> float:
        return float((self.counts.sum(axis=0) / (self.totals > 0).sum(axis=0)).mean())

    def _part(self, weeks: Array, weekdays: Array) -> _History:
        return _History(self.counts[weeks][:, weekdays], self.totals[weeks][:, weekdays])


def _significant(excess: Array, variance: Array) -> bool:
    """Whether the weekdays' excess sessions add up to more than chance."""
    if abs(beyond_rounding(excess.sum())) < MIN_Z * np.sqrt(variance.sum()):
        return False
    # One busy day is not a rise: it must still show without the busiest.
    rest = np.argsort(excess)[:-1]
    return bool(excess.sum() < 0 or excess[rest].sum() > MIN_Z / 2 * np.sqrt(variance[rest].sum()))


def _by_week(days: Array) -> Array:
    return np.concatenate([np.zeros(-len(days) % 7), days]).reshape(-1, 7)


def _final_run(flags: Array) -> Array:
    """The indexes of the last stretch of equal flags."""
    others = np.flatnonzero(flags != flags[-1])
    return np.arange(others[-1] + 1 if len(others) else 0, len(flags))
