"""Profiles over page types, from logs and SPMF files."""

import random
from collections import Counter

import numpy as np
import pytest

import smds_cli
from benchmarks import planted_profiles as planted
from benchmarks.ablation import f1_after_drift, frozen
from benchmarks.sites import Traffic
from smds_cli.answers import trends
from smds_cli.mining.dynaweb.companions import STRETCH, traits
from tests.logs import full_records, spmf


@pytest.mark.parametrize("noise", [0.1, 0.4])
def test_planted_profiles_among_siblings_are_found_as_by_page(noise):
    rng = np.random.default_rng(0)
    site = planted.Site.random(rng)
    visits = site.visits(rng, 1703, noise)
    sessions = planted.sessions_of(visits, planted.page_names(369))
    assert "/{id}" in planted.with_types(sessions).by_type.pages
    by_type, by_page = (
        list(map(planted.vector, found.profiles))
        for found in (planted.report_by_type(visits, 369), planted.report(sessions))
    )
    assert by_type == by_page and planted.f1(by_type, site.trends) > 0.9


def test_one_post_is_one_kind_and_a_series_another(write):
    rng, series = random.Random(0), ["/posts/1", "/posts/2", "/posts/3"]
    visits = [[f"/posts/{int(rng.paretovariate(0.5))}"] for _ in range(900)]
    visits += [rng.sample(series, 3) for _ in range(100)]
    rng.shuffle(visits)
    profiles = smds_cli.dynaweb(write("".join(Traffic(visits, [], []).lines()))).profiles
    assert [(set(p.pages), p.sessions, p.depth) for p in profiles] == [
        ({"/posts/{id}"}, 900, 1),
        (set(series), 100, 3),
    ]


def test_companions_found_later_do_not_change_what_was_learnt():
    rng = random.Random(0)
    early = [[rng.randrange(300)] for _ in range(STRETCH - 1)] + [[1, 2]]
    names = [f"/p/{page:03}" for page in range(300)]
    seen = traits(planted.with_types(planted.sessions_of(early + [[1, 2], [7], [8]] * 9, names)))
    learnt, counted = (
        [one.pages[token >> 1] for token in one.sequences.pattern(STRETCH - 1)] for one in seen
    )
    assert (learnt, counted) == (["/p/{id}"] * 2, names[1:3])


def test_channel_device_and_conversion_equal_a_recount(write, site_log):
    path = write(site_log)
    result = smds_cli.dynaweb(path, goal="POST /cart/items", top=100)
    rows = full_records(path)
    assert sum(p.converted for p in result.profiles) == sum(bool(row["posts"]) for row in rows) > 0
    [profile] = [p for p in result.profiles if p.name == "/blog/{name}"]
    own = [row for row in rows if set(row["types"]) == {"/blog/{name}"}]
    assert (profile.sessions, profile.entry, profile.conversion) == (len(own), "/blog/{name}", 0)
    for key in ("channel", "device"):
        counts = Counter(row[key] for row in own)
        assert counts[getattr(profile, key)] == max(counts.values())
        assert getattr(profile, f"{key}_share") == round(max(counts.values()) / len(own), 4)
    assert smds_cli.dynaweb(path).profiles[0].converted is None


def test_input_without_times_has_trends_by_batch(write):
    rng = random.Random(0)
    kinds = [[1, 2], [3, 4], [5, 6]]
    shares = [(8, 2, 0)] * 4 + [(8, 0, 2)]
    sessions = [kind for weights in shares for kind in rng.choices(kinds, weights, k=700)]
    result = smds_cli.dynaweb(write(spmf(sessions + kinds[1:2] * 50)), batch_size=700)
    assert {p.entry: p.trend for p in result.profiles} == {
        "1": "stable",
        "3": "dormant",
        "5": "emerging",
    }
    assert (result.unit, result.totals, result.complete[-2:]) == (
        "batch",
        [700] * 5 + [50],
        [True, False],
    )
    short = smds_cli.dynaweb(write(spmf(sessions[:900])), batch_size=700)
    assert (short.note, short.profiles[0].trend) == (trends.TOO_FEW_BATCHES, None)


def test_evolution_catches_up_with_a_drift_sooner_than_a_frozen_population():
    evolving = np.mean([f1_after_drift(seed, 300, 1) for seed in range(6)])
    with frozen():
        assert evolving > np.mean([f1_after_drift(seed, 300, 1) for seed in range(6)]) + 0.02
