import csv
import random
import re
from itertools import groupby

import numpy as np
import pytest

import smds_cli
from benchmarks import shop
from benchmarks.shop import Request, Visit
from smds_cli.answers.approach import Approach
from smds_cli.answers.markers import Markers
from smds_cli.answers.runs import runs_of
from smds_cli.config.settings import Pages
from smds_cli.model import Sequences, Sessions
from smds_cli.pages.types import learn_types
from smds_cli.visits.lookup import views_before
from tests.logs import line, spmf
from tests.naive.answers import places

EFFECTS = {"/reviews": 3, "/returns": 0.5}


def kind(page):
    return re.sub(r"\d+", "{id}", page)


def before(visit, goal):
    return visit.pages[: visit.pages.index(goal)] if goal in visit.pages else visit.pages


def count(visits, steps):
    """The sessions that take these steps before the goal, and those that convert."""
    names = [name for [name] in steps]
    typed = kind if "{" in "".join(names) else str
    found = [
        v for v in visits if len(places([*map(typed, before(v, "/thanks"))], names)) == len(names)
    ]
    return len(found), sum("/thanks" in visit.pages for visit in found)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder, visits = tmp_path_factory.mktemp("goals"), shop.visits(0, 900, 10, EFFECTS)
    for visit in visits:
        if "/thanks" in visit.pages:
            visit.requests.insert(-1, Request("/order", 302, "POST"))
            visit.requests.append(Request("/faq"))  # after the goal, so no sign of it
        elif "/checkout" in visit.pages and visit.visitor % 3 == 0:
            visit.requests.append(Request("/order", 500, "POST"))
        if visit.channel == "social" and visit.visitor % 4 == 0:
            visit.requests[:0] = map(Request, ["/video", "/club", "/video/more"])
    (folder / "access.log").write_text("".join(shop.lines(visits, assets=False)))
    smds_cli.load_sessions(folder / "access.log", state=folder / "state")
    return visits, folder / "state"


def test_goal_counts_equal_a_recount(store, tmp_path):
    visits, state = store
    result = smds_cli.goals(state=state, goal="/thanks", output=tmp_path)
    buyers = [visit for visit in visits if "/thanks" in visit.pages]
    assert (result.sessions, result.converted) == (len(visits), len(buyers))
    assert result.conversions == [sum(visit.day == day for visit in buyers) for day in range(10)]
    rows = [*result.routes, *result.required, *result.towards, *result.away]
    assert [(row.sessions, row.converted) for row in rows] == [
        count(visits, row.steps) for row in rows
    ]
    assert len(result.routes) > 2
    assert all(route.steps[-2:] == [["/cart"], ["/checkout"]] for route in result.routes)
    assert [row.steps for row in result.required] == [[["/cart"]], [["/checkout"]]]
    assert [[row.steps for row in some] for some in (result.towards, result.away)] == [
        [[[page]]] for page in EFFECTS
    ]
    [reviews] = result.towards
    assert 1.5 < reviews.lift == pytest.approx(reviews.converted / reviews.expected, abs=0.01)
    with (tmp_path / "goals.csv").open() as file:
        assert [int(row["sessions"]) for row in csv.DictReader(file)] == [
            row.sessions for row in rows
        ]


def test_a_session_gives_up_once_and_not_at_a_sibling(store):
    visits, state = store
    funnel = smds_cli.goals(state=state, goal="/thanks").funnel
    stops = [stop.page for stop in funnel]
    assert stops[-3:] == ["/item/{id}", "/cart", "/checkout"]
    for number, stop in enumerate(funnel):
        paths = [[*map(kind, v.pages)] for v in visits if "/thanks" not in v.pages]
        lost = [
            path for path in paths if stop.page in path and not {*stops[number + 1 :]} & {*path}
        ]
        onward = [path[len(path) - path[::-1].index(stop.page) :][:1] for path in lost]
        assert (stop.sessions, stop.converted) == count(visits, [[stop.page]])
        assert (stop.gave_up, stop.exits) == (len(lost), onward.count([]))
        assert all(onward.count([page]) == n for page, n in stop.went_to.items())
        assert stop.page not in stop.went_to
    refused = sum(visit.requests[-1].status == 500 for visit in visits)
    assert [stop.failed for stop in funnel[-2:]] == [0, refused]


def test_goals_are_suggested_and_named(store):
    visits, state = store
    bought = sum("/thanks" in visit.pages for visit in visits)
    suggested = smds_cli.goals(state=state).suggested
    assert [(row.goal, row.converted) for row in suggested[:2]] == [
        ("POST /order", bought),
        ("/thanks", bought),
    ]
    goals = {"basket": "/cart", "sale": "POST /order"}
    result = smds_cli.goals(state=state, goals=goals, goal="sale")
    assert (result.goal, result.name, result.converted) == ("POST /order", "sale", bought)
    assert [(row.name, row.converted) for row in result.other_goals] == [
        ("basket", count(visits, [["/cart"]])[0])
    ]
    for order in (goals, dict(reversed(goals.items()))):
        assert smds_cli.goals(state=state, goals=order).name == next(iter(order))
    assert "nearest: POST /order" in smds_cli.goals(state=state, goal="POST /ordre").note
    assert "'POST /order'" in smds_cli.goals(state=state, goal="/order").note


def test_the_answer_to_a_form_is_no_step_before_it(write):
    lines = [line("/form"), line("/send", 30, method="POST", status=302), line("/done", 30)]
    assert [way.steps for way in smds_cli.goals(write(lines), goal="POST /send").routes] == [
        [["/form"]]
    ]


def test_an_item_beside_the_goal_is_no_step_before_it(write):
    result = smds_cli.goals(write(spmf([[1, (2, 3), 4]] * 3 + [[1, 2]])), goal="3")
    assert [(way.steps, way.sessions, way.converted) for way in result.routes] == [([["1"]], 4, 3)]


@pytest.mark.parametrize("key", ["channel", "device", "entry"])
def test_segment_counts_equal_a_recount(store, key):
    visits, state = store
    result = smds_cli.segments(state=state, by=key, goal="POST /order", top=3)
    groups = {}
    for visit in visits:
        groups.setdefault(visit.pages[0] if key == "entry" else getattr(visit, key), []).append(
            visit.pages
        )
    assert [
        (row.name, row.sessions, row.one_page, row.depth, row.converted) for row in result.segments
    ] == [
        (
            name,
            len(some),
            sum(len(p) == 1 for p in some),
            round(sum(map(len, some)) / len(some), 2),
            sum("/thanks" in p for p in some),
        )
        for name, some in sorted(groups.items(), key=lambda item: (-len(item[1]), item[0]))
    ]
    routes = {row.name: row.route for row in result.segments if row.route}
    if key == "channel":
        watchers = sum("/video" in visit.pages for visit in visits)
        assert list(routes) == ["social"]
        assert routes["social"].steps == [["/video"], ["/club"], ["/video/more"]]
        assert (routes["social"].sessions, routes["social"].sessions_elsewhere) == (watchers, 0)
    assert key != "device" or not routes


def test_a_wrong_key_is_refused_before_the_logs_are_read():
    with pytest.raises(smds_cli.SmdsError, match="Did you mean `device`"):
        smds_cli.segments("missing.log", by="devise")


def markers(paths, visitors=None):
    names = sorted({page for path in paths for page in path})
    tokens = {name: 2 * number for number, name in enumerate(names)}
    sequences = Sequences.of([[tokens[page] for page in path] for path in paths])
    visitors = np.array(visitors or range(len(paths)), np.uint64)
    sessions = Sessions(
        names, sequences, visitors, None, None, types=learn_types(names, sequences, Pages())
    )
    found = Markers(Approach(sessions, views_before(sessions, "/thanks", False))).found()
    return [[[page for [page] in row.steps] for row in rows] for rows in found]


def browsed(seed, count, effects=None):
    chance = random.Random(seed)
    return [shop.browsing(chance, effects or {}) for _ in range(count)]


def test_length_alone_marks_nothing():
    idle = dict.fromkeys(EFFECTS, 1)
    assert sum(markers(browsed(seed, 2500, idle)) == [[], []] for seed in range(30)) >= 29


def test_a_page_seen_on_top_is_not_blamed_for_the_longer_session():
    chance, paths = random.Random(1), []
    for path in (chance.choices(shop.PAGES, k=chance.randint(1, 3)) for _ in range(12_000)):
        buys = chance.random() < 0.04 * len(path) ** 2
        paths.append(path + ["/extra"] * (chance.random() < 0.3) + ["/thanks"] * buys)
    assert markers(paths) == [[], []]


def test_the_product_that_is_bought_lengthens_no_session():
    chance, paths = random.Random(2), []
    for _ in range(30_000):
        path = chance.choices([*shop.PRODUCTS, "/blog", "/blog", "/help"], k=chance.randint(1, 6))
        for step in range(1, len(path) + 1):
            if chance.random() < 0.05:
                path = [*path[:step], chance.choice(shop.PRODUCTS), "/cart", "/thanks"]
                break
        paths.append(path)
    assert markers(paths) == [[], []]


def test_one_keen_visitor_marks_nothing():
    paths, keen = browsed(3, 3000), [["/secret", *shop.FUNNEL]] * 60
    assert markers(paths + keen, [*range(3000), *[3000] * 60]) == [[], []]
    assert markers(paths + keen) == [[["/secret"]], []]


def test_a_page_that_only_goes_with_a_marker_is_not_listed():
    chance, paths = random.Random(4), browsed(4, 6000, {"/reviews": 4})
    paths = [["/stars"] * ("/reviews" in path and chance.random() < 0.6) + path for path in paths]
    assert markers(paths) == [[["/reviews"]], []]


def test_a_journey_is_listed_where_its_pages_alone_say_less():
    chance, paths = random.Random(5), []
    for _ in range(6000):
        path = [page for page, _ in groupby(chance.choices(["/a", "/b", "/c", "/d"], k=3))]
        odds = 0.4 if len(places(path, ["/a", "/b"])) == 2 else 0.05
        paths.append(path + ["/thanks"] * (chance.random() < odds))
    assert markers(paths)[0][0] == ["/a", "/b"]


@pytest.mark.parametrize("length", [1, 2, 4])
def test_runs_equal_a_plain_listing(length):
    chance = random.Random(length)
    paths = [chance.choices(range(9), k=chance.randint(0, 7)) for _ in range(200)]
    runs = runs_of(
        Sequences.of([[2 * page for page in path] for path in paths]), length, np.arange(9) != 3
    )
    plain = {
        (tuple(run), number)
        for number, path in enumerate(paths)
        for run in (path[at : at + length] for at in range(len(path) - length + 1))
        if 3 not in run
    }
    found = [
        (tuple(pages), holder)
        for at, pages in enumerate(runs.pages.tolist())
        for holder in runs.holders(at).tolist()
    ]
    assert found == sorted(plain)


def test_a_route_that_others_take_with_a_detour_sets_nobody_apart(shop_log):
    ways = {"mobile": ["/a", "/b"], "desktop": ["/a", "/x", "/b"]}
    visits = [
        Visit(
            2 * number + side, shop.MONDAY + 99 * number, "direct", device, [*map(Request, pages)]
        )
        for number in range(50)
        for side, (device, pages) in enumerate(ways.items())
    ]
    rows = smds_cli.segments(shop_log(visits), by="device").segments
    assert {row.name: row.route and len(row.route.steps) for row in rows} == {
        "desktop": 3,
        "mobile": None,
    }
