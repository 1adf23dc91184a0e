"""How changes hang together: the segment behind one, and the error behind a fall."""

import math

import numpy as np

from smds_cli.answers.onsets import Course
from smds_cli.answers.swings import Swing, together
from smds_cli.model import Array, Labels, Sessions, take

EXPLAINS, WOULD_HAVE_SHOWN = 0.8, 2.5
"""A segment must hold this share of a change, and the others lack theirs by so many deviations."""
KEYS = ("channel", "device", "source", "campaign", "host")
VAGUE = (None, "unknown")


def segment_behind(swing: Swing, sessions: Sessions, course: Course) -> str | None:
    """As a condition for `--where`."""
    subject, step, _ = swing.core or swing
    assert sessions.starts is not None
    rows = take(
        subject.rows, (subject.rows["session"] >= 0) & (course.buckets(subject.rows["time"]) >= 0)
    )
    if 2 * len(rows["time"]) < np.count_nonzero(course.buckets(subject.rows["time"]) >= 0):
        return None  # most are failures outside any session
    since, until = course.edges[[step.start, step.stop]]
    inside = (rows["time"] >= since) & (rows["time"] < until)
    during = (sessions.starts >= since) & (sessions.starts < until)
    usual = inside.sum() * step.expected / step.observed if step.observed else step.expected
    labelled = {key: sessions.attributes[key] for key in KEYS if key != subject.what}
    if subject.what in ("sessions", "channel"):
        labelled["entry"] = _entry_types(sessions)
    options = []
    for key, (codes, names) in labelled.items():
        now, before = (
            np.bincount(codes[rows["session"][side]], minlength=len(names))
            for side in (inside, ~inside)
        )
        # What is new has no past of its own to show its usual mix.
        mix = (
            before
            if before.sum() >= step.size / 4
            else np.bincount(codes[during], minlength=len(names))
        )
        excess = now - usual * before / max(1, int(before.sum()))
        order = np.argsort(-step.direction * excess, kind="stable").tolist()
        for best in (order[:1], order[:2])[: 1 + (key == "channel")]:
            known = all(names[code] not in VAGUE for code in best)
            if known and _holds_it(best, step.direction * excess, mix, now):
                options.append((len(best), f"{key}={','.join(str(names[code]) for code in best)}"))
    return min(options, key=lambda option: option[0])[1] if options else None


def _holds_it(values: list[int], excess: Array, mix: Array, now: Array) -> bool:
    """Whether these values have most of a change, where the others would have shown their part."""
    whole = excess.sum()
    if whole <= 0 or not mix.any():
        return False
    due, shown = whole * (1 - mix[values].sum() / mix.sum()), whole - excess[values].sum()
    noise = math.sqrt(max(due, now.sum() - now[values].sum(), 1))
    return bool(shown <= min((1 - EXPLAINS) * whole, due / 2, due - WOULD_HAVE_SHOWN * noise))


def _entry_types(sessions: Sessions) -> Labels:
    typed = sessions.by_type
    return Labels(typed.sequences.first_pages, typed.pages)


def error_behind(
    swing: Swing, errors: list[Swing], sessions: Sessions, ignore_case: bool
) -> Swing | None:
    """An error that began with a fall, lies in its way, and struck enough people."""
    subject, step, _ = swing
    for error in errors if step.direction < 0 and subject.what != "error" else ():
        if (
            error.step.direction < 0
            or error.subject.request == "asset"
            or not together(step, error.step)
        ):
            continue
        # Only an arrival that fails costs a session.
        struck = 1 if subject.what == "goal" else (error.subject.rows["session"] < 0).mean()
        if 2 * struck * error.step.size < step.size:
            continue
        if subject.what == "sessions" or error.subject.name is None:
            return error
        if error.subject.served(sessions, ignore_case)[subject.rows["session"]].mean() >= 0.5:
            return error
    return None


def has_recovered(swing: Swing, error: Swing, sessions: Sessions, course: Course) -> bool:
    """Whether half of its share of the sessions is back since the error's last failure."""
    assert sessions.starts is not None
    times, mended = swing.subject.rows["time"], error.subject.rows["time"].max()
    began = course.edges[swing.step.start]
    usual = (times < began).sum() / max(1, int((sessions.starts < began).sum()))
    count, chances = int((times > mended).sum()), int((sessions.starts > mended).sum())
    return bool(2 * count >= usual * chances - 1)
