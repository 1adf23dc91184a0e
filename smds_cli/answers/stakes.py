"""What is at stake now, by which changes and findings are ordered."""

from enum import IntEnum, auto

from smds_cli.results.changes import TrafficChange


class Rank(IntEnum):
    BROKEN = auto()  # a goal that has stopped, or a server error that goes on
    LOSS = auto()  # of traffic, or to a new error
    NEWS = auto()
    TO_MEND = auto()
    GOALS = auto()
    OVER = auto()
    PORTRAIT = auto()


def rank_of_change(row: TrafficChange) -> Rank:
    is_bad = row.rose == (row.what == "error")
    if row.ended or (row.what == "error" and not is_bad):
        return Rank.OVER
    if not is_bad:
        return Rank.NEWS
    if row.request == "asset":
        return Rank.TO_MEND
    return Rank.BROKEN if row.what == "goal" or (row.status or 0) >= 500 else Rank.LOSS
