"""Selects whole sessions, by their start and by what is said of them."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import NamedTuple

import numpy as np

from smds_cli.config.clock import END_OF_TIME, Span
from smds_cli.config.settings import Settings
from smds_cli.exceptions import ConfigError
from smds_cli.model import Array, Sessions, within
from smds_cli.pages.patterns import wildcards
from smds_cli.pages.spelling import without_www
from smds_cli.visits.attributes import ENTRY, attributes
from smds_cli.visits.lookup import having_seen, mask_of

SAW = "saw"
ALL_TIME = (0, END_OF_TIME)
_CONDITION = re.compile(r"\s*([\w-]+)\s*(!?)==?(.*)", re.DOTALL)


class Condition(NamedTuple):
    key: str
    negated: bool
    values: list[str]  # any one will do


@dataclass(frozen=True)
class Selection:
    sessions: Sessions
    numbers: Array | None  # theirs in the whole history; None if they are all of it
    starts_in_period: Array | None  # of every session there, whatever `where` says
    left_out: dict[str, Array] = field(default_factory=dict)  # by reason, each page's views
    notes: list[str] = field(default_factory=list)

    def dropped(self) -> Counter[str]:
        return +Counter({reason: int(views.sum()) for reason, views in self.left_out.items()})


def segment_key(text: str, settings: Settings) -> str:
    """One by which the sessions can be split."""
    known, key = [*attributes(settings.site), ENTRY], text.strip().lower()
    if key not in known:
        raise _unknown("by", "key", key, known)
    return key


def conditions(texts: Iterable[str], settings: Settings, option: str = "where") -> list[Condition]:
    known = {name: item.values for name, item in attributes(settings.site).items()}
    known |= {ENTRY: (), SAW: ()}
    found = []
    for text in texts:
        if not (parts := _CONDITION.fullmatch(text)):
            raise ConfigError(
                f"bad value for `{option}`: {text}. Write KEY=VALUE, as in channel=paid. In a YAML "
                "list, put a value that holds a comma in quotes."
            )
        key, values = parts[1].lower(), [value.strip() for value in parts[3].split(",")]
        if key not in known:
            raise _unknown(option, "key", key, list(known))
        for value in values[1:]:
            if (inner := _CONDITION.fullmatch(value)) and inner[1].lower() in known:
                raise ConfigError(
                    f"bad value for `{option}`: {text}. Give each key its own --where."
                )
        for value in values if known[key] else ():
            if not any(map(wildcards(value).fullmatch, known[key])):
                raise _unknown(option, key, value, list(known[key]))
        whole = [parts[3].strip()] if len(values) > 1 else []  # a name may hold a comma
        found.append(Condition(key, bool(parts[2]), values + whole))
    return found


def _unknown(option: str, what: str, text: str, known: list[str]) -> ConfigError:
    guess = "".join(f"Did you mean `{name}`? " for name in get_close_matches(text, known, 1))
    return ConfigError(f"`{option}` has no {what} `{text}`. {guess}It takes {', '.join(known)}.")


def select(
    sessions: Sessions, span: Span, settings: Settings, versus: str | None = None
) -> Selection:
    """The segment `versus` is to be compared, so no condition on its key may leave it out."""
    starts, asked = sessions.starts, conditions(settings.where, settings)
    if span == ALL_TIME and not asked:
        return Selection(sessions, None, starts)
    in_period = np.ones(len(sessions), np.bool_) if starts is None else within(starts, span)
    chosen, notes = in_period.copy(), []
    for text, condition in zip(settings.where, asked, strict=True):
        meets = _meeting(sessions, condition, settings.pages.ignore_case)
        stays = meets ^ condition.negated
        if versus and conditions([versus], settings, "vs")[0].key == condition.key:
            stays |= segment_of(sessions, versus, settings)
        chosen &= stays
        if len(sessions) and not meets.any() and not condition.negated:
            notes.append(f"No session has {text}.{_commonest(sessions, condition.key)}")
    if len(sessions) and not chosen.any() and not notes:
        notes.append("No session is in the selection.")
    # A failure outside any session has a time, but no attributes.
    lone = sessions.actions is not None and not asked and within(sessions.actions["time"], span)
    numbers = np.flatnonzero(chosen)
    return Selection(
        sessions.take(numbers, lone),
        numbers,
        None if starts is None else starts[in_period],
        {
            "outside_period": _views_by_page(sessions, ~in_period),
            "not_selected": _views_by_page(sessions, in_period & ~chosen),
        },
        notes,
    )


def segment_of(sessions: Sessions, text: str, settings: Settings) -> Array:
    """A mask of the sessions that meet a condition."""
    [condition] = conditions([text], settings, "vs")
    return _meeting(sessions, condition, settings.pages.ignore_case) ^ condition.negated


def _meeting(sessions: Sessions, condition: Condition, ignore_case: bool) -> Array:
    if condition.key == SAW:
        return np.logical_or.reduce(
            [having_seen(sessions, text, ignore_case) for text in condition.values]
        )
    labels = sessions.attributes[condition.key]
    if condition.key == ENTRY:
        masks = [mask_of(sessions, text, ignore_case) for text in condition.values]
        return np.logical_or.reduce(masks)[labels.codes]
    patterns = [wildcards(without_www(text)) for text in condition.values]

    def fits(name: str | None) -> bool:
        if name is None:
            return "" in condition.values
        return any(p.fullmatch(name) or p.fullmatch(without_www(name)) for p in patterns)

    return np.fromiter(map(fits, labels.names), np.bool_)[labels.codes]


def _commonest(sessions: Sessions, key: str) -> str:
    if key == SAW:
        return ""
    labels = sessions.attributes[key]
    counts = np.bincount(labels.codes).tolist()
    named = sorted(
        (-count, name) for count, name in zip(counts, labels.names, strict=False) if count and name
    )
    if not named:
        return f" The log gives no session a {key}."
    return f" The commonest: {', '.join(name for _, name in named[:5])}"


def _views_by_page(sessions: Sessions, mask: Array) -> Array:
    sequences = sessions.sequences
    return np.bincount(sequences.tokens[np.repeat(mask, sequences.lengths)] >> 1)
