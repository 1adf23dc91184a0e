"""Makes all of a store's sessions: cleans its requests, joins the views, and adds what is known."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace

import numpy as np

from smds_cli.config.settings import Settings
from smds_cli.facts import complete
from smds_cli.model import Array, Sessions, distinct
from smds_cli.pages.types import learn_types
from smds_cli.read import spmf
from smds_cli.read.table_layouts import TABLE
from smds_cli.results.status import Learnt
from smds_cli.schema import HOST_MARK, NOT_LOGGED
from smds_cli.store import logs, words
from smds_cli.store.database import Store
from smds_cli.visits.assembly import Assembled, assemble
from smds_cli.visits.attributes import attributes, label
from smds_cli.visits.lines import Lines
from smds_cli.visits.names import PageNames
from smds_cli.visits.outcome import NAMED_BOT, Outcome
from smds_cli.visits.repeats import find_repeats
from smds_cli.visits.site import SiteModel
from smds_cli.visits.slices import Cleaner
from smds_cli.visits.told import Context
from smds_cli.visits.urls import Urls
from smds_cli.visits.windows import days_of

FEWEST_FOR_A_NOTE = 20


@dataclass(frozen=True)
class History:
    """Every line read is a view in `sessions`, or counted in `dropped`."""

    sessions: Sessions
    dropped: Counter[str]
    notes: list[str] = field(default_factory=list)
    examples: dict[str, Counter[str]] = field(default_factory=dict)
    own_hosts: list[str] = field(default_factory=list)
    learnt: Learnt = field(default_factory=Learnt)


def make_history(
    store: Store, settings: Settings, threads: Executor, *, detailed: bool, explain: bool = False
) -> History:
    """`detailed` adds the attributes and referring pages."""
    urls, outcome = Urls(store, settings), Outcome(explain)
    surplus = find_repeats(store, urls, settings)
    lines = Lines(store, urls, settings, surplus)
    site = SiteModel(store, settings, urls, lines, threads)
    Cleaner(store, Context(settings, urls, site), lines, outcome).run(threads)
    assembled = assemble(store, settings, outcome, threads)
    sessions = assembled.sessions
    if detailed:
        sessions = _with_details(assembled, store, urls, site, settings)
    sessions = _with_types(sessions, settings)
    records = logs.stored_logs(store)
    unstored = logs.line_counts(records)
    del unstored["request"]
    unstored["asset"] -= outcome.assets_as_views + surplus.assets
    unstored["repeat"] = surplus.requests + surplus.assets
    if explain and surplus.pages:
        outcome.examples["repeat"] = surplus.pages
    notes = []
    from_logs = any(record.formats != [TABLE] for record in records)
    if from_logs and lines.have_no_agents and not settings.bots.keep_bots:
        notes.append(
            "The log has no user agents: visitors go by address, and bots by behaviour alone."
        )
    judged = outcome.dropped + Counter(not_a_request=unstored["not_a_request"])
    notes += _oddities(sessions, judged, settings)
    notes += _sweeping_rules(outcome.views_lost, len(sessions.sequences.tokens))
    learnt = Learnt(
        referrers=site.habits.summary,
        proof=list(assembled.proof_asked),
        shared_addresses=len(distinct(site.crowds.addresses["client"])),
        inferred_views=assembled.inferred,
    )
    examples = _examples(store, assembled.names, outcome)
    return History(sessions, outcome.dropped + unstored, notes, examples, site.own_hosts, learnt)


def history_of_sequences(texts: list[bytes], settings: Settings) -> History:
    """SPMF input, which logs nothing but its items."""
    sessions, dropped = spmf.parse(texts, settings.sessions.max_steps)
    entries = complete({}, _fields_read(settings), len(sessions))
    labels = label(sessions, entries, settings.site, lambda _, ids: [NOT_LOGGED] * len(ids))
    return History(_with_types(replace(sessions, attributes=labels), settings), dropped)


def _with_types(sessions: Sessions, settings: Settings) -> Sessions:
    return replace(sessions, types=learn_types(sessions.pages, sessions.sequences, settings.pages))


def _fields_read(settings: Settings) -> set[str]:
    return {name for item in attributes(settings.site).values() for name in item.reads}


def _with_details(
    assembled: Assembled, store: Store, urls: Urls, site: SiteModel, settings: Settings
) -> Sessions:
    sessions, names, entries, steps, *_ = assembled
    viewed = np.zeros(len(sessions.pages) + 1, np.bool_)  # one spare, for page -1
    viewed[sessions.sequences.tokens >> 1] = True
    places = words.PerWord(store, "referrer", names.place_of_url, np.int32)

    def referring_pages(referrers: Array, times: Array) -> Array:
        """Only pages that people viewed, so that a wrong guess at a host can leak no path."""
        urls.referrers.learn(referrers)
        found, own = np.full(len(referrers), -1, np.int32), site.is_own(referrers, days_of(times))
        found[own] = places.of(referrers[own])
        return np.where(viewed[found], found, np.int32(-1))

    def words_of(field: str, ids: Array) -> Iterable[str]:
        return names.stored(store, ids) if field == "page" else words.words(store, field, ids)

    actions = dict(sessions.actions or {})
    actions["referring_page"] = referring_pages(actions.pop("referrer"), actions["time"])
    entries = entries | {"referrer": site.from_outside(entries["referrer"], entries["time"])}
    return replace(
        sessions,
        actions=actions,
        attributes=label(sessions, entries, settings.site, words_of),
        referring_pages=referring_pages(steps["referrer"], steps["time"]),
    )


def _oddities(sessions: Sessions, dropped: Counter[str], settings: Settings) -> list[str]:
    notes = []
    if dropped["oversized"]:
        steps = settings.sessions.longest_visit
        notes.append(
            f"{dropped['oversized']:,} views were set aside in sessions of over {steps} steps."
        )
    if not len(sessions) and dropped["failed"] + dropped["not_a_request"] > 0.9 * dropped.total():
        notes.append(
            "No request succeeded. If that is not so, give --log-format the server's format."
        )
    if dropped["other_host"] and not len(sessions):
        notes.append(f"No page of the host {settings.pages.host} was found.")
    return notes


def _sweeping_rules(views_lost: Counter[str], kept: int) -> list[str]:
    """A rule that is wrong about a site must not empty it in silence."""
    total = kept + views_lost.total()
    return [
        f"The bot rule `{rule}` left out {count / total:.0%} of the page views that came with a "
        f"browser's agent. `smds sessions --explain` shows them; `skip_rules: [{rule}]` keeps them."
        for rule, count in views_lost.items()
        if 2 * count > total >= FEWEST_FOR_A_NOTE
    ]


def _examples(store: Store, names: PageNames, outcome: Outcome) -> dict[str, Counter[str]]:
    examples: dict[str, Counter[str]] = {}
    for reason, counts in outcome.examples.items():
        ids = sorted(counts)
        texts = (
            words.words(store, "agent", np.array(ids))
            if reason == NAMED_BOT
            else names.stored(store, np.array(ids))
        )
        for number, text in zip(ids, texts, strict=True):
            examples.setdefault(reason, Counter())[text.replace(HOST_MARK, "")] += counts[number]
    return examples
