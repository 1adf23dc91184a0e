"""A request that several logs hold counts once, and requests that only look alike all count."""

import gzip
import random
import re
from itertools import pairwise

import pytest
from msgspec.structs import replace

import smds_cli
from smds_cli.config.settings import Settings
from smds_cli.store import blocks
from smds_cli.store.connecting import open_store
from smds_cli.visits import overlaps, slices
from smds_cli.visits.repeats import find_repeats
from smds_cli.visits.urls import Urls
from tests.logs import T0, counts, full_records, line, pages, visit

MONITOR = "ELB-HealthChecker/2.0"


def without_agent(text):
    return re.sub(r' "[^"]*" "[^"]*"$', "", text)


def masked(text):
    return re.sub(r"^(\d+\.\d+\.\d+)\.\d+", r"\1.0", text)


def hashed(text):
    client, _, rest = text.partition(" ")
    return f"{client.encode().hex()} {rest}"


def less_repeats(lines):
    dropped = {why: count for why, count in lines.dropped.items() if why != "repeat"}
    return replace(lines, read=lines.read - lines.dropped.get("repeat", 0), dropped=dropped)


@pytest.fixture(scope="module")
def lines(site_log):
    """Lines that are no requests are not stored, so each log that holds one counts it."""
    return [text for text in site_log.decode().splitlines() if re.search(r'"[A-Z]+ /', text)]


def cut_up(lines, rng):
    cuts = [0, *sorted(rng.sample(range(1, len(lines)), rng.randint(1, 5))), len(lines)]
    return [lines[first:stop] for first, stop in pairwise(cuts)]


def copy_of(lines, rng):
    first = rng.randrange(len(lines) - 400)
    some = lines[first : first + rng.randrange(400, len(lines))]
    page = rng.choice(['"GET / ', "/product", "Firefox"])
    return rng.choice(
        [
            some,
            some[-30:],
            [text for text in some if page in text],
            [text for text in some if rng.random() < 0.99],
            list(map(without_agent, some)),
            list(map(masked, some)),
            list(map(hashed, some)),
            [without_agent(masked(text)) for text in some],
        ]
    )


@pytest.mark.parametrize("seed", range(6))
def test_any_mix_of_copies_over_runs_equals_the_distinct_requests(
    write, monkeypatch, lines, state, seed
):
    rng = random.Random(seed)
    servers = [[text for text in lines if len(text.split()[0]) % 2 == side] for side in (0, 1)]
    originals = [part for server in servers for part in cut_up(server, rng)]
    distinct = [write(part, f"distinct/{n}") for n, part in enumerate(originals)]
    expected = full_records(distinct), counts(distinct)
    copies = [copy_of(rng.choice([lines, *servers]), rng) for _ in range(rng.randint(1, 5))]
    if seed % 2:
        monkeypatch.setattr(overlaps, "LINES_AT_ONCE", 1500)
        monkeypatch.setattr(blocks, "REQUESTS_AT_ONCE", 300)
        monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    files = list(
        enumerate([*originals, *copies, rng.choice(originals), lines][: None if seed % 3 else -1])
    )
    rng.shuffle(files)
    paths = []
    for number, content in files:
        if rng.random() < 0.3:  # met while it was being written
            counts(write(content[: len(content) // 2], f"logs/{number}"), state=state)
        path = write(content, f"logs/{number}")
        paths.append(
            write(gzip.compress(path.read_bytes()), f"logs/{number}") if number % 2 else path
        )
        if rng.random() < 0.5:
            counts(rng.sample(paths, rng.randint(1, len(paths))), state=state)
    found = counts(paths, state=state)
    assert (full_records([], state=state), less_repeats(found)) == expected
    assert found == counts(paths) and found.read > expected[1].read


@pytest.mark.parametrize("poorer", [without_agent, masked, hashed])
@pytest.mark.parametrize("order", [1, -1])
def test_the_richer_form_counts_though_the_poorer_log_is_longer(write, lines, poorer, order):
    later = visit(["/late"], 10**6, client="203.0.113.9")
    rich, poor = write(lines, "rich"), write(list(map(poorer, [*lines, *later])), "poor")
    found = full_records([rich, poor][::order], skip_rules=["unproven"])
    assert found[:-1] == full_records(rich, skip_rules=["unproven"])
    assert found[-1]["pages"] == ["/late"]


def test_a_request_counts_as_often_as_the_log_that_has_most(write):
    around = visit(["/a", "/b", "/c", "/d"])
    logs = [
        write([line("/x", -n), *around[:2], *[around[2]] * n, around[3]], str(n)) for n in (2, 3)
    ]
    assert counts(logs).dropped == {"repeat": 5, "reload": 3}


def test_a_merge_repeats_both_servers_that_log_the_same_checks(write):
    checks = [line("/", 60 * n, client="10.0.0.2", agent=MONITOR) for n in range(1, 20)]
    servers = [[*visit(["/a", "/b", "/c"], n, client=f"192.0.2.{n}"), *checks] for n in (1, 2)]
    logs = [write(some, f"web{n}") for n, some in enumerate(servers)]
    assert counts(logs).dropped == {"bot": 38}
    merged = write(sorted([*servers[0], *servers[1]], reverse=True), "merged")
    assert counts([*logs, merged]).dropped == {"bot": 38, "repeat": 44}


@pytest.mark.parametrize(
    "shared",
    [
        [line("/", 600 * n, client="10.0.0.2") for n in range(1, 60)],
        [line("/healthz", 10 * n, client=f"10.0.0.{n}") for n in range(1, 60)],
        visit([f"/{n}.php" for n in range(50)], 100, client="203.0.113.9", status=404),
        visit([f"/{n}" for n in range(50)], 100, client="203.0.113.9", agent="Googlebot/2.1"),
    ],
)
def test_machines_that_reach_two_servers_at_once_are_no_repeat(write, shared):
    own = [visit(["/a", "/b"], 200 + 7 * n, client=f"192.0.2.{n}") for n in (1, 2)]
    logs = [write([line("/s", -n), *shared, *own[n]], f"web{n}") for n in (0, 1)]
    assert "repeat" not in counts(logs).dropped


@pytest.mark.parametrize("rates", [(20, 20), (1, 1), (0.3, 0.3), (20, 0.05)])
def test_busy_servers_that_agree_by_chance_are_no_repeat(write, rates):
    rng, logs = random.Random(1), []
    for server, rate in enumerate(rates):
        times = sorted(rng.randrange(600) for _ in range(int(600 * rate)))
        requests = [
            line(rng.choice(["/", "/a"]), at, f"198.{18 + server}.{n // 250}.{n % 250}")
            for n, at in enumerate(times)
        ]
        logs.append(write(requests, f"web{server}"))
    assert "repeat" not in counts(logs).dropped


def test_rotation_may_part_identical_lines(write):
    twin = line("/b", 20)
    logs = [write([line("/a"), twin], "access.log.1"), write([twin, line("/c", 40)])]
    assert counts(logs).dropped == {"reload": 1}


def test_an_extract_of_one_line_or_of_a_crawler_is_a_repeat(write):
    crawl = visit(["/x", "/y", "/z"], 5, agent="Googlebot/2.1")
    whole = write([*visit(["/a", "/b", "/c"]), *crawl])
    assert counts([whole, write([line("/b", 20)], "one")]).dropped == {"bot": 3, "repeat": 1}
    assert counts([whole, write(crawl, "crawl")]).dropped == {"bot": 3, "repeat": 3}


def test_a_quiet_day_goes_by_the_other_days(write):
    days = [*visit(["/a", "/b", "/c"]), line("/d", 86400), line("/healthz", 2 * 86400)]
    logs = [write(days), write(list(map(masked, days)), "masked")]
    assert counts(logs).dropped == {"background": 1, "repeat": 5}


def test_a_second_export_of_a_table_is_a_repeat(write):
    rows = [(f"u{n % 7}", f"2025-03-05 09:{n:02}:00", f"/p{n % 5}") for n in range(50)]
    first = write(["user,time,page", *map(",".join, rows[:40])], "first.csv")
    second = write(["page;time;user", *(";".join(row[::-1]) for row in rows[:9:-1])], "second.csv")
    whole = write(["user,time,page", *map(",".join, rows)], "whole.csv")
    assert pages([first, second]) == pages(whole)


def test_repeats_are_explained_by_their_pages(write, lines):
    extract = [text for text in lines if '"GET /cart ' in text]
    examples = smds_cli.explain([write(lines), write(extract, "extract")]).examples["repeat"]
    assert [(item.text, item.lines) for item in examples] == [("/cart", len(extract))]


def test_exports_of_a_rolling_window_count_each_request_once(write):
    rng = random.Random(1)
    times = sorted(rng.randrange(100 * 3600) for _ in range(1500))
    requests = {at: line(f"/{at % 50}", at, f"198.18.{at % 20}.{at % 249 + 1}") for at in times}
    exports = [
        write([text for at, text in requests.items() if end - 48 <= at // 3600 < end], str(end))
        for end in range(1, 101)
    ]
    assert less_repeats(counts(exports)) == counts(write(list(requests.values())))


def test_an_export_with_no_method_or_status_is_a_repeat(write):
    lines = [
        *visit(["/a", "/b", "/c", "/d"]),
        line("/e", 70, status=404),
        line("/f", 80, method="POST"),
    ]
    times = zip("abcdef", (0, 20, 40, 60, 70, 80), strict=True)
    table = write(["ip,time,url", *(f"192.0.2.7,{T0 + at},/{page}" for page, at in times)], "t.csv")
    assert counts([write(lines), table]).dropped == {"failed": 1, "method": 1, "repeat": 6}


def test_an_extract_from_several_servers_repeats_each(write, lines):
    servers = [[text for text in lines if sum(text.split()[0].encode()) % 4 == n] for n in range(4)]
    logs = [write(some, f"web{n}") for n, some in enumerate(servers)]
    extract = write([text for text in lines[1:] if '"GET / ' in text], "extract")
    assert less_repeats(counts([*logs, extract])) == counts(logs)


def test_a_copy_of_one_server_does_not_make_it_repeat_the_other(write):
    checks = [line("/", 9 * n, client="10.0.0.2", agent=MONITOR) for n in range(1, 20)]
    own = [visit(["/a", "/b", "/c", "/d"], 7 * n, client=f"192.0.2.{n}") for n in (0, 1)]
    logs = [write([*some, *checks], f"web{n}") for n, some in enumerate(own)]
    assert counts([*logs, write([*checks, *own[0]], "copy")]).dropped == {"bot": 38, "repeat": 23}


def test_two_copies_of_a_request_do_not_stand_for_two_requests(write):
    start = visit(["/a", "/b", "/c", "/d"])
    logs = [write([line("/x", -n), *start, *visit(["/y", "/z"], 99)], str(n)) for n in (1, 2)]
    assert counts([*logs, write([*start, start[-1]], "twice")]).dropped["reload"] == 2


def test_later_evidence_changes_the_verdict_on_a_day_that_was_done(write, state, monkeypatch):
    monkeypatch.setattr(slices, "ROWS_PER_MB", 1)
    monkeypatch.setattr(blocks, "REQUESTS_AT_ONCE", 1)
    days = [line("/a"), line("/healthz", 40 * 86400), line("/healthz", 80 * 86400)]
    days += visit(["/b", "/c", "/d"], 120 * 86400)
    for count in (1, 2, 3, 6):
        logs = [write(days[:count]), write(list(map(masked, days[:count])), "masked")]
        found = counts(logs, state=state, memory_mb=64)
    assert (found, found.dropped["repeat"]) == (counts(logs), 6)


def test_a_mark_keeps_the_loads_that_the_other_log_lacks(write, state):
    start, assets = visit(["/a", "/b", "/c"]), [line(f"/{n}.png", 40) for n in range(5)]
    logs = [
        write([*visit(["/x"] * 9, -900), *start, *assets[:3]]),
        write([*start, *assets], "other"),
    ]
    counts(logs, state=state)
    with open_store(state, 64) as store:
        surplus = find_repeats(store, Urls(store, Settings()), Settings())
        marks = [surplus.read(at, "marks", ("loads",)) for at in blocks.index(store).ids.tolist()]
    assert [some["loads"].tolist() for some in marks] == [[3], [2]]


@pytest.mark.parametrize("lateness", [0, 4])
def test_a_busy_log_cut_anywhere_has_no_repeats(write, lateness):
    rng, lines = random.Random(1), []
    for n in range(12_000):
        at, page = n // 30 - rng.randint(0, lateness), f"/{int(rng.paretovariate(1))}"
        lines += [line(page, at, f"198.18.{n % 200}.{n % 199}")] * rng.choice([1] * 99 + [2])
    logs = [write(lines[at : at + 203], str(at)) for at in range(0, len(lines), 203)]
    assert "repeat" not in counts(logs).dropped


def test_logs_whose_agents_differ_must_agree_in_nearly_all(write):
    def server(agent, own):
        both = visit([f"/{n}" for n in range(40)], agent=agent)
        return write(
            [*both, *visit(["/x", "/y"] * own, 45 * len(agent), agent=agent)], f"{own}-{len(agent)}"
        )

    assert "repeat" not in counts([server("One/1.0", 2), server("Other/2.0", 2)]).dropped
    assert counts([server("One/1.0", 0), server("One", 0)]).dropped["repeat"] == 40
