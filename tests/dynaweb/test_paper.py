"""The paper's experiments, at a size that runs quickly."""

import numpy as np
import pytest

from benchmarks import paper_dynaweb as paper
from smds_cli.config.dynaweb_settings import DynaWebSettings


def test_the_two_peaks_of_section_5():
    x = np.arange(1024)[:, None] / 1023
    for problem, position in ((paper.F1, 2 / 15), (paper.F2, 13 / 15)):
        assert x[problem.objective(x).argmax(), 0] == pytest.approx(position, abs=1e-3)
        assert problem.objective(x).max() == pytest.approx(1, abs=1e-4)


def test_s2ga_recovers_twice_as_fast_as_the_simple_ga():
    soft, simple = (
        paper.recovery(np.array([paper.swap_run(seed, parts, "specialised") for seed in range(6)]))
        for parts in (2, 1)
    )
    assert 2 * soft <= simple


@pytest.mark.parametrize(
    ("settings", "schedule"),
    [(DynaWebSettings(), paper.STRAIGHT), (paper.paper_settings(), paper.STRAIGHT[::-1])],
)
def test_good_individuals_follow_one_trend_after_another(settings, schedule):
    good = np.array([paper.scenario_run(seed, settings, schedule, 20)[0] for seed in range(3)])
    assert np.median(paper.delays(good, schedule)) <= 5


def test_two_trends_are_expressed_at_once():
    _, best, _ = paper.scenario_run(0, DynaWebSettings(), paper.MULTI_TREND, 20)
    assert np.median(paper.delays(best, paper.MULTI_TREND)) <= 5
