import random
from itertools import accumulate

import pytest

import smds_cli
from benchmarks.synthetic import PLANTED, Site
from tests.logs import full_records, records, spmf, visit
from tests.naive.smds import holds


def flat(journey):
    return [page for step in journey.steps for page in step]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "access.log"
    path.write_text("".join(Site(days=14, visits_per_day=200, seed=3).lines()))
    return path


def test_every_figure_equals_a_brute_force_count(shop):
    result = smds_cli.mine(shop)
    sessions = [[[page] for page in record["pages"]] for record in records(shop)]
    assert result.sessions == len(sessions) == sum(result.timeline.sessions)
    assert len(result.journeys) == 20
    for journey in result.journeys + result.long_journeys:
        steps = journey.steps
        reached = [sum(holds(s, steps[: n + 1]) for s in sessions) for n in range(len(steps))]
        assert (journey.reached, journey.sessions) == (reached, reached[-1])
        assert journey.direct == sum(holds(session, steps, gaps=False) for session in sessions)
        assert journey.share == pytest.approx(journey.sessions / len(sessions), abs=1e-6)
        assert journey.visitors == journey.sessions == sum(journey.timeline)  # nobody returns here
        assert max(column.sessions for column in journey.alignment.columns) >= 1
    several = [session for session in sessions if len(session) > 1]
    credit = [
        max((len(j.steps) for j in result.journeys if holds(s, j.steps)), default=0)
        for s in several
    ]
    assert result.explained.sessions == sum(map(bool, credit))
    assert result.explained.share_of_views == pytest.approx(
        sum(credit) / sum(map(len, several)), abs=1e-6
    )


def test_the_planted_journeys_are_found(shop):
    found = [flat(journey) for journey in smds_cli.mine(shop).journeys]
    assert [name for name, pages in PLANTED.items() if pages not in found] == []


@pytest.mark.parametrize("seed", range(3))
def test_rare_noisy_journeys_are_found_whole(write, seed):
    rng = random.Random(seed)
    popularity = list(accumulate(1 / rank for rank in range(1, 2001)))
    planted = [rng.sample(range(50, 2000), rng.randint(6, 8)) for _ in range(10)]

    def ordinary(count):
        return rng.choices(range(2000), cum_weights=popularity, k=count)

    def noisy(journey):
        kept = ([page, *ordinary(rng.random() < 0.1)] for page in journey if rng.random() > 0.1)
        return [page for pages in kept for page in pages]

    sessions = [
        noisy(rng.choice(planted))
        if rng.random() < 0.05
        else ordinary(1 + int(rng.expovariate(0.2)))
        for _ in range(12_000)
    ]
    result = smds_cli.mine(write(spmf(sessions)), min_length=5, top=30)
    found = [[int(page) for page in flat(journey)] for journey in result.journeys]
    assert [journey for journey in planted if journey not in found] == []
    assert min(map(len, found)) >= 5


def test_ids_are_stable_between_logs(shop, write):
    tiny = write([text for n in range(3) for text in visit(["/", "/shop"], client=f"192.0.2.{n}")])
    [journey] = smds_cli.mine(tiny).journeys
    assert journey.id in [other.id for other in smds_cli.mine(shop).journeys]


def test_visitors_are_counted_once(write):
    lines = [text for day in range(3) for text in visit(["/a", "/b"], at=day * 90_000)]
    [journey] = smds_cli.mine(write([*lines, *visit(["/a", "/b"], client="192.0.2.8")])).journeys
    assert (journey.sessions, journey.visitors) == (4, 2)


def test_page_filters(shop):
    for setting, page, test in [
        ("starts_at", "/cart", lambda pages: pages[0] == "/cart"),
        ("through", "/guides/*", lambda pages: any(p.startswith("/guides/") for p in pages)),
        ("ends_at", "/contact", lambda pages: pages[-1] == "/contact"),
    ]:
        found = [flat(journey) for journey in smds_cli.mine(shop, **{setting: page}).journeys]
        assert found and all(map(test, found))
    with pytest.raises(smds_cli.SmdsError, match="nearest: /checkout"):
        smds_cli.mine(shop, through="/chekout")


def test_itemsets(write):
    path = write(spmf([[(2, 1), 3, (4, 5)]] * 6 + [[(1, 2, 9), 3, (4, 5)], [7]]))
    [first, *_] = full_records(path)
    assert {key: first[key] for key in ("start", "pages", "steps")} == {
        "start": None,
        "pages": list("12345"),
        "steps": [["1", "2"], ["3"], ["4", "5"]],
    }
    result = smds_cli.mine(path)
    assert (result.journeys[0].steps, result.journeys[0].sessions) == (
        [["1", "2"], ["3"], ["4", "5"]],
        7,
    )
    assert "same_itemset" in {node.edge for node in result.tree.nodes}
    assert (result.lines.read, result.lines.views, result.sessions) == (37, 37, 8)


@pytest.mark.parametrize("session", [[1, 2] * 100, [1, 2, 3]])
def test_loops_and_identical_sessions_are_mined(write, session):
    result = smds_cli.mine(write(spmf([session] * 3000)))
    assert (len(result.journeys[0].steps), result.journeys[0].sessions) == (
        min(len(session), 30),
        3000,
    )
    assert [(batch.clusters, batch.diameter) for batch in result.batches] == [(1, 0), (1, 0)]
    assert [node.support for node in result.tree.nodes if node.steps] == [3000]


def test_batches_have_a_fixed_size_and_the_last_is_provisional(shop):
    result = smds_cli.mine(shop, batch_size=1000)
    assert [(b.sessions, b.provisional) for b in result.batches] == [
        *[(1000, False)] * 2,
        (result.sessions - 2000, True),
    ]


@pytest.mark.parametrize("lines", [[], visit(["/a"]), visit(["/x.png"])])
def test_a_log_with_no_multi_page_session(smds, write, lines):
    outcome = smds("mine", write(lines))
    assert (outcome.code, "No session has two pages" in outcome.out) == (0, True)
    assert smds("mine", write(lines), "--json").json()["journeys"] == []
    assert smds("dynaweb", write(lines), "--trends").code == 0


def test_a_single_path_is_shown_when_nothing_recurs(write):
    assert [flat(j) for j in smds_cli.mine(write(visit(["/a", "/b"]))).journeys] == [["/a", "/b"]]


def test_spmf_sequences_of_any_length_are_counted_whole(write):
    path = write(spmf([[1, 2]] * 5 + [[1, *range(10, 30_000), 2]] * 2))
    result = smds_cli.report(path)
    counted = {str(journey.steps): journey.sessions for journey in result.mine.journeys}
    assert (counted["[['1'], ['2']]"], result.lines.dropped) == (7, {})
    assert smds_cli.mine(path, max_steps=500).sessions == 5
