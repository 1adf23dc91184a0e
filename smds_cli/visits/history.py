"""Makes all of a store's sessions: cleans its requests, joins the views, and adds what is known."""

from collections import Counter
from concurrent.futures import Executor
from dataclasses import replace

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
from smds_cli.visits.assembly import assemble
from smds_cli.visits.attributes import attributes, label
from smds_cli.visits.details import with_details
from smds_cli.visits.keeping import History
from smds_cli.visits.lines import Lines
from smds_cli.visits.names import PageNames
from smds_cli.visits.outcome import NAMED_BOT, Outcome
from smds_cli.visits.repeats import find_repeats
from smds_cli.visits.site import SiteModel
from smds_cli.visits.slices import Cleaner
from smds_cli.visits.told import Context
from smds_cli.visits.urls import Urls

FEWEST_FOR_A_NOTE = 20


def make_history(
    store: Store,
    settings: Settings,
    threads: Executor,
    *,
    detailed: bool,
    explain: bool = False,
    watched: Array | None = None,
) -> History:
    """`detailed` adds the attributes and referrers. `watched` are ids of pages to account for."""
    urls, outcome = Urls(store, settings), Outcome(explain or watched is not None, watched)
    surplus = find_repeats(store, urls, settings)
    lines = Lines(store, urls, settings, surplus)
    site = SiteModel(store, settings, urls, lines, threads)
    Cleaner(store, Context(settings, urls, site), lines, outcome).run(threads)
    assembled = assemble(store, settings, outcome, threads)
    sessions = assembled.sessions
    if detailed:
        sessions = with_details(assembled, store, urls, site, settings)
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
    return History(
        sessions=sessions,
        dropped=outcome.dropped + unstored,
        notes=notes,
        own_hosts=site.own_hosts,
        learnt=learnt,
        machines=assembled.machines,
        repeats=surplus.found,
        examples=examples,
        of_watched=+outcome.of_watched,
    )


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
