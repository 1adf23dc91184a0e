import tracemalloc

import msgspec
import numpy as np
import pytest

from benchmarks import planted_profiles as planted
from benchmarks.paper_dynaweb import paper_settings
from benchmarks.planted_profiles import Site, page_names, sequences_of, sessions_of
from smds_cli.answers.profiles import describe
from smds_cli.config.dynaweb_settings import DynaWebSettings
from smds_cli.exceptions import StateError
from smds_cli.mining.dynaweb.archive import Archive
from smds_cli.mining.dynaweb.miner import MAX_SAMPLE, DynaWeb
from tests.dynaweb.helpers import centres_of, dicts_of

VARIANTS = [
    DynaWebSettings(),
    paper_settings(generations=5),
    DynaWebSettings(crossover="two-point", population=2, subchromosomes=1, archive_size=3),
]


def planted_sessions(seed, count, urls=369, noise=0.1):
    rng = np.random.default_rng(seed)
    site = Site.random(rng, urls)
    return site, sessions_of(site.visits(rng, count, noise), page_names(urls))


@pytest.mark.parametrize(
    ("urls", "noise", "target"), [(369, 0.1, 0.92), (20_000, 0.1, 0.92), (369, 0.4, 0.87)]
)
def test_planted_profiles_are_found_without_their_number(urls, noise, target):
    scores = []
    for seed in range(2000, 2010):
        site, sessions = planted_sessions(seed, 1703, urls, noise)
        profiles = planted.report(sessions, batch_size=1703).profiles
        scores.append(planted.f1(list(map(planted.vector, profiles)), site.trends))
    assert np.mean(scores) >= target


def test_the_seed_decides():
    _, sessions = planted_sessions(0, 3000)
    first, again, other = (
        planted.mined(sessions, seed=s).export(sessions.pages) for s in (1, 1, -2)
    )
    assert first == again != other


@pytest.mark.parametrize("settings", VARIANTS)
@pytest.mark.parametrize("size", [7, 600])
def test_restored_under_a_growing_vocabulary_and_asked_for_results_it_goes_on_alike(settings, size):
    _, whole = planted_sessions(1, 6 * size + 1, urls=2000)
    visits = [[token >> 1 for token in whole.sequences.pattern(i)] for i in range(len(whole))]
    state = DynaWeb(settings, 0).export([])
    for number in range(whole.batch_count(size)):
        seen = visits[: (number + 1) * size]
        ranks = {page: rank for rank, page in enumerate(sorted({p for v in seen for p in v}))}
        names = [whole.pages[page] for page in ranks]
        so_far = sessions_of([[ranks[page] for page in visit] for visit in seen], names)
        miner = DynaWeb.restore(settings, 0, state, names)
        describe(miner, so_far, None, 5)
        miner.learn(number, so_far.batch(number, size))
        result = describe(miner, so_far, None, 20)
        state = miner.export(names)
    unbroken = planted.mined(whole, settings, batch_size=size)
    assert state == unbroken.export(whole.pages)
    assert result == describe(unbroken, whole, None, 20)


def test_learning_leaves_the_batch_alone():
    _, sessions = planted_sessions(2, 800)
    tokens = sessions.sequences.tokens.copy()
    planted.report(sessions)
    assert (sessions.sequences.tokens == tokens).all()


def test_a_state_that_does_not_fit_is_refused():
    _, sessions = planted_sessions(3, 300)
    state = planted.mined(sessions).export(sessions.pages)
    for damaged, pages in ((state[:-9], sessions.pages), (b"", []), (state, ["/other"])):
        with pytest.raises(StateError, match="DynaWeb state"):
            DynaWeb.restore(DynaWebSettings(), 0, damaged, pages)


@pytest.mark.parametrize("size", [1, 13, 200, MAX_SAMPLE + 1000])
def test_any_batch_size_finds_the_profiles(size):
    visits = [[1, 2, 3], [5, 6]] * max(40, size)
    profiles = planted.report(sessions_of(visits, page_names(9)), batch_size=size).profiles
    assert sorted(sorted(planted.vector(profile)) for profile in profiles) == [[1, 2, 3], [5, 6]]


def test_a_last_batch_of_one_session_spoils_nothing():
    _, sessions = planted_sessions(4, 3001)
    miner = DynaWeb(DynaWebSettings(), 0)
    large = []
    for number in range(3):
        miner.learn(number, sessions.batch(number, 1500))
        large.append([profile.id for profile in describe(miner, sessions, None, 10).profiles])
    assert len(set(large[1]) & set(large[2])) >= 9


def test_very_long_sessions_are_learnt_and_fit_nothing():
    visits = [list(range(500))] * 30 + [[1, 2]] * 30
    result = planted.report(sessions_of(visits, page_names(500)))
    assert ([profile.sessions for profile in result.profiles], result.unmatched) == ([30], 30)


def test_the_archive_and_the_state_stay_small_when_nothing_recurs():
    miner, pages = DynaWeb(DynaWebSettings(archive_size=30), 0), page_names(400)
    for number in range(40):
        miner.learn(number, sequences_of([[10 * number + page] for page in range(10)] * 50))
    assert len(miner.archive.ids) == 30
    assert set(range(391, 401)) <= set(miner.archive.ids.tolist())
    assert len(miner.export(pages)) < 20_000


def test_memory_does_not_grow_with_population_times_urls():
    _, sessions = planted_sessions(5, 3000, urls=300_000)
    planted.mined(sessions)
    tracemalloc.start()
    planted.mined(sessions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 * 300_000 / 8  # a bit for each URL in each subchromosome


def test_archive_entries_drift_keep_their_ids_and_make_room():
    archive = Archive.empty().updated(centres_of([{1: 1, 2: 1}, {5: 1}]), np.array([20.0, 90]), 2)
    assert dicts_of(archive.centres) == [{5: 1}, {1: 1, 2: 1}]
    archive = archive.updated(centres_of([{1: 1, 2: 0.5}, {8: 1}]), np.array([20.0, 10]), 2)
    assert archive.ids.tolist() == [2, 3]
    assert dicts_of(archive.centres)[0] == pytest.approx({1: 1, 2: 0.85})


@pytest.mark.parametrize("block", [{"population": 51}, {"min_scale": 0.2}, {"generations": 0}])
def test_impossible_settings_are_refused(block):
    with pytest.raises(msgspec.ValidationError):
        msgspec.convert(block, DynaWebSettings)
