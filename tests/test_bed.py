"""Chromium and real crawlers visit a site through nginx. Its own script knows what was seen."""

import pytest

from benchmarks.bed.crawlers import NAMES, crawler_at
from benchmarks.bed.scoring import reports, score
from benchmarks.bed.server import POLICIES
from tests.test_real_servers import program


def test_visits_are_those_that_a_script_saw(tmp_path):
    """All in one, as parallel workers would each record the traffic again."""
    for name in ("nginx", "chromium", "wget"):
        program(name)
    pytest.importorskip("playwright")
    from benchmarks.bed.traffic import QUICK, record

    record(tmp_path, QUICK)
    scores = {policy: score(tmp_path, policy) for policy in POLICIES}

    # The targets mean nothing unless everyone came.
    came = [len(result.seen) for result in scores.values()]
    assert came == [QUICK.people, QUICK.on_every_site, QUICK.on_every_site]
    assert {how for _, how, _ in reports(tmp_path, "default")} == {"load", "restored", "route"}
    lines = (tmp_path / "default.log").read_text().splitlines()
    assert {crawler_at(line.split()[0]) for line in lines} == {None, *NAMES}
    assert not any("/seen" in line for line in lines)

    default = scores["default"]
    faults = {f"people dropped, {policy}": s.people_dropped for policy, s in scores.items()}
    faults["crawlers kept"] = default.crawlers_kept
    if default.f1 < 0.95:
        faults[f"F1 is {default.f1:.3f}"] = {"missed": default.missed, "invented": default.invented}
    missed = [f"{target}: {fault}" for target, fault in faults.items() if fault]
    assert not missed, "\n".join(missed)
