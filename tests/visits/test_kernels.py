"""The compiled searches and the walk, against their plain twins."""

import numpy as np
import pytest

from smds_cli.visits import rows
from smds_cli.visits.grouping import latest, places_in
from smds_cli.visits.linking import link
from smds_cli.visits.windows import Windows, tallied
from tests.naive.linking import Linker

T0, TIMEOUT = 1_700_000_000, 90


@pytest.mark.parametrize("size", [0, 1, 5, 400])
def test_searches_and_sums(size):
    rng = np.random.default_rng(size)
    keys, asked = rng.integers(0, 2**64, 9, np.uint64)[rng.integers(0, 9, (2, size))]
    wanted, days, counts = rng.random(size) < 0.5, *rng.integers(0, 60, (2, size))
    assert latest(asked, keys, wanted).tolist() == [
        max((at for at in range(row) if wanted[at] and keys[at] == asked[row]), default=-1)
        for row in range(size)
    ]
    found = places_in(asked, keys[:4])
    assert ((found >= 0) == np.isin(asked, keys[:4])).all()
    assert (keys[found[found >= 0]] == asked[found >= 0]).all()
    assert Windows(keys, days).sum(counts).tolist() == [
        counts[(keys == key) & (abs(days - day) <= 14)].sum()
        for key, day in zip(keys, days, strict=True)
    ]
    sums = tallied(keys, {"key": keys}, {"count": counts})
    assert dict(zip(sums["key"], sums["count"], strict=True)) == {
        key: counts[keys == key].sum() for key in keys
    }


def random_rows(seed, count=300):
    rng = np.random.default_rng(seed)
    client, browser = rng.integers(0, 6, count), rng.integers(1, 3, count)
    flags = (rng.random((count, 16)) < 0.2) @ (1 << np.arange(16)) & ~(rows.SHARED | rows.EDGE)
    flags |= (rows.OWN | rows.TELLS) * (rng.random(count) < 0.6)
    flags |= rows.SHARED * (client >= 3) | rows.EDGE * (client >= 4)
    given = {
        "time": T0 + np.cumsum(rng.choice([0, 0, 1, 2, 4, 9, 40], count)),
        "visitor": 100 * browser + client,
        "browser": browser,
        "network": client // 2 + (client == 5),
        "place": rng.integers(10, 15, count),
        "named": rng.integers(10, 16, count),
        "role": rng.choice(7, count, p=[0.35, 0.08, 0.05, 0.05, 0.07, 0.2, 0.2]),
        "flags": flags,
        "patience": np.full(count, 8),
        "loads": rng.integers(0, 3, count),
    }
    return {name: given[name].astype(kind) for name, kind in rows.GIVEN.items()}


@pytest.mark.parametrize("seed", range(25))
def test_the_walk_equals_its_plain_twin(seed):
    table, twin = random_rows(seed), Linker(TIMEOUT)
    for values in zip(*(column.tolist() for column in table.values()), strict=True):
        twin.add(**dict(zip(table, values, strict=True)))
    table |= {name: np.empty(len(twin.lines), kind) for name, kind in rows.FOUND.items()}
    link(table, 0, TIMEOUT)
    assert table["visit"].tolist() == [x.visit.first.number if x.visit else -1 for x in twin.lines]
    for name in ("state", "signs", "shown", "loads"):
        assert table[name].tolist() == [getattr(line, name) for line in twin.lines]
