"""Every setting, once: its type, limits, default and description."""

from typing import Annotated, Literal

from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.config.section import Section, about
from smds_cli.schema import FIELDS

Texts = tuple[str, ...]
Channel = Literal["search", "social", "ai", "email", "paid", "referral", "direct"]
BotRule = Literal[
    "named",
    "no_agent",
    "robots_txt",
    "feed_links",
    "form_spam",
    "poller",
    "login_flood",
    "probe",
    "pace",
    "length",
    "link_scan",
    "unproven",
    "fleet",
]
Proof = Literal["assets", "links"]
USUAL_STEPS, MOST_STEPS = 500, 2000


def _words(text: str) -> Texts:
    return tuple(text.split())


class Reading(Section, frozen=True):
    """How lines become requests. A store keeps the values that it was made with."""

    log_format: Annotated[
        str | None,
        about("A preset's name, an Apache LogFormat, an nginx log_format or a W3C #Fields line."),
    ] = None
    fields: Annotated[
        dict[str, str],
        about("The JSON keys or table columns to read, such as {visitor: user.id, time: at}."),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    time_format: Annotated[
        str | None, about("How JSON logs and tables spell time, such as %d/%m/%Y %H:%M.")
    ] = None
    visitor_field: Annotated[
        str | None,
        about("A logged field that identifies visitors, such as remote_user or cookie_sid."),
    ] = None
    trusted_proxies: Annotated[
        Texts,
        about("Peers whose forwarded address is believed: networks, `private`, `cloudflare`."),
    ] = ("private",)
    ignore_clients: Annotated[
        Texts, about("Addresses or networks to leave out, such as your office.")
    ] = ()
    query_keys: Annotated[
        Texts,
        about("Query keys that choose a page, anywhere or as script?key. Others are dropped."),
    ] = _words(
        "option controller module route view task action layout format feed page title p page_id "
        "cat category tag product product_id products_id article board topic pageid id "
        "forum thread showforum showtopic showuser index.php?path viewforum.php?f viewtopic.php?t "
        "forumdisplay.php?f forumdisplay.php?fid showthread.php?t showthread.php?tid "
        "index.php?act forum.php?mod forum.php?fid forum.php?tid"
    )
    asset_extensions: Annotated[
        Texts, about("Endings of the files that a browser fetches by itself.")
    ] = _words(
        "css js mjs map json wasm manifest webmanifest png apng jpg jpeg jpe jxl gif webp avif svg "
        "ico bmp xbm cur woff woff2 ttf otf eot swf mp4 webm m3u8 ts m4s mpd vtt"
    )

    def __post_init__(self) -> None:
        known = [name for name, field in FIELDS.items() if field.names]
        if unknown := sorted(self.fields.keys() - set(known)):
            raise ValueError(f"`fields` has no `{unknown[0]}`. It takes {', '.join(known)}")


class Pages(Section, frozen=True):
    """Which pages count, and under what names. In patterns, `*` stands for any text."""

    host: Annotated[str | None, about("Keep only this virtual host.")] = None
    include: Annotated[Texts, about("Keep only the pages that match one of these.")] = ()
    exclude: Annotated[Texts, about("Leave out the pages that match one of these.")] = ()
    allow: Annotated[
        Texts, about("Real pages that smds takes for calls, feeds or other background requests.")
    ] = ()
    groups: Annotated[
        Texts, about("Templates that many pages share, such as /item/{id} or /docs/*.")
    ] = ()
    depth: Annotated[
        Annotated[int, about("", ge=1)] | None, about("Group pages by this many folders.")
    ] = None
    learn_types: Annotated[
        bool, about("Learn page types, such as /shop/{name}, for the pages in no group.")
    ] = True
    ignore_case: Annotated[bool, about("Treat /Shop and /shop as one page, as IIS does.")] = False


class Site(Section, frozen=True):
    """Overrules what smds learns of the site and its sources from the log."""

    own_hosts: Annotated[
        Texts, about("Hosts that are part of the site, beside those that smds learns.")
    ] = ()
    channels: Annotated[
        dict[Channel, Texts],
        about("Referring hosts for each channel, such as {social: [forum.example]}."),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    calls: Annotated[
        Texts, about("Paths that the site's scripts fetch, beside those that smds learns.")
    ] = ()
    infer_views: Annotated[
        bool, about("Count the pages that only the referrers of calls and assets tell of.")
    ] = True
    proof: Annotated[
        tuple[Proof, ...] | None,
        about("What people here show, so that its lack counts against a visit (default: learnt)."),
    ] = None


class Bots(Section, frozen=True):
    """Telling machines from people."""

    keep_bots: Annotated[bool, about("Keep machines' page views too.")] = False
    bot_agents: Annotated[Texts, about("Agents that contain one of these texts are bots.")] = ()
    human_agents: Annotated[
        Texts, about("Agents that contain one of these texts are never bots.")
    ] = ()
    skip_rules: Annotated[tuple[BotRule, ...], about("Bot rules to turn off.")] = ()


class Visits(Section, frozen=True):
    """Cutting page views into sessions."""

    timeout_minutes: Annotated[float, about("A longer pause ends a session.", gt=0, le=1440)] = 30.0
    max_steps: Annotated[
        Annotated[int, about("", ge=1, le=MOST_STEPS)] | None,
        about(f"Longer sessions are set aside (default: {USUAL_STEPS}, and no limit for SPMF)."),
    ] = None

    @property
    def longest_visit(self) -> int:
        return self.max_steps or USUAL_STEPS


class Smds(Section, frozen=True):
    """The parameters of the SMDS paper, at its values."""

    min_size: Annotated[
        float,
        about(
            "A cluster enters the tree above this size: a share of the batch or a count.",
            ge=0,
            le=10**9,
        ),
    ] = 0.003
    min_similarity: Annotated[
        float, about("A session joins a cluster above this similarity.", ge=0, lt=1)
    ] = 0.7
    k: Annotated[
        float,
        about(
            "Filter on alignments: a share of the cluster below 1, else a count.", gt=0, le=10**6
        ),
    ] = 0.3
    length_tolerance: Annotated[
        float, about("How far a session's length may be from its cluster's first.", ge=0, le=100)
    ] = 0.2
    refresh_rank: Annotated[
        float, about("Realign a cluster when a newcomer ranks within this share of it.", ge=0, le=1)
    ] = 0.5
    history_batches: Annotated[
        int, about("The tree forgets windows older than this many batches.", ge=1)
    ] = 100_000
    max_patterns: Annotated[int, about("The most patterns that the tree holds.", ge=1)] = 10_000


class Journeys(Section, frozen=True):
    """Which journeys are listed."""

    min_length: Annotated[int, about("The fewest steps in a listed journey.", ge=2)] = 2
    max_length: Annotated[int, about("The most steps in a listed journey.", ge=2, le=64)] = 30
    starts_at: Annotated[str | None, about("Only journeys that start at this page.")] = None
    through: Annotated[str | None, about("Only journeys that include this page.")] = None
    ends_at: Annotated[str | None, about("Only journeys that end at this page.")] = None


class Changes(Section, frozen=True):
    """What counts as a change."""

    period: Annotated[
        Annotated[str, about("", pattern=r"^[1-9]\d{0,3}[hdw]$")] | None,
        about("The latest period, such as 12h, 3d or 2w. By default a week, less in a short log."),
    ] = None
    baseline_periods: Annotated[
        int, about("How many earlier periods the latest is compared with.", ge=1, le=1000)
    ] = 4
    significance: Annotated[
        float, about("The chance of any false alarm in steady traffic.", gt=0, lt=1)
    ] = 0.01
    min_ratio: Annotated[
        float, about("A rate or a share must grow or shrink by this factor.", ge=1)
    ] = 1.5


DEFAULT_OUTPUT = "smds-out"


class Settings(Section, frozen=True):
    """Settings that all commands share."""

    logs: Annotated[Texts, about("Files, folders or globs to read when none is named.")] = ()
    output: Annotated[str | None, about(f"The folder for results (default: {DEFAULT_OUTPUT}).")] = (
        None
    )
    state: Annotated[
        str | None, about("A folder that keeps what was read, so that later runs add to it.")
    ] = None
    since: Annotated[
        str | None,
        about("Only sessions that start from this date or time on (2025-03-05), or lately (7d)."),
    ] = None
    until: Annotated[
        str | None,
        about("Only sessions that start before this time, or up to the end of this date."),
    ] = None
    where: Annotated[
        Texts, about("Only sessions like this, such as channel=paid or device!=mobile,tablet.")
    ] = ()
    goal: Annotated[
        str | None,
        about(
            "What counts as a conversion: a page, a type, POST and a page, or a name in `goals`."
        ),
    ] = None
    goals: Annotated[
        dict[str, str],
        about("Named goals, such as {sale: POST /order}. The first is the default `goal`."),
    ] = {}  # noqa: RUF012 (msgspec copies it)
    keep_days: Annotated[
        Annotated[int, about("", ge=1, le=36500)] | None,
        about("Erase from the store, for good, all but this many days."),
    ] = None
    timezone: Annotated[str, about("The zone for dates, timelines and stamps that name none.")] = (
        "UTC"
    )
    top: Annotated[int, about("How many rows to list.", ge=1, le=1000)] = 20
    batch_size: Annotated[int, about("Sessions per batch.", ge=1, le=1_000_000)] = 1500
    seed: Annotated[int, about("The seed for DynaWeb's random choices.", ge=0, lt=2**62)] = 0
    jobs: Annotated[
        Annotated[int, about("", ge=1, le=1024)] | None,
        about("How many threads to use (default: one per core)."),
    ] = None
    memory_mb: Annotated[
        int, about("Working memory to aim for; what does not fit goes to disk.", ge=64, le=2**20)
    ] = 1024
    scheduler: Annotated[
        str | None, about("The address of a Dask scheduler to scan and mine on.")
    ] = None
    reading: Reading = Reading()
    pages: Pages = Pages()
    site: Site = Site()
    bots: Bots = Bots()
    sessions: Visits = Visits()
    smds: Smds = Smds()
    journeys: Journeys = Journeys()
    changes: Changes = Changes()
    dynaweb: DynaWebSettings = DynaWebSettings()


CLEANING = ("timezone", "reading", "pages", "site", "bots", "sessions")
"""The settings that a run with no logs named takes over from the run before."""
SELECTION = ("since", "until", "where")
PROFILE_SHAPING = ("pages", "site", "bots", "sessions", "dynaweb", "batch_size", "seed")
"""The settings that decide which profiles are learnt."""
