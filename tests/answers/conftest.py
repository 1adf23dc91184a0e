from types import SimpleNamespace

import pytest

import smds_cli
from benchmarks import shop
from tests.answers.traffic import planted, steady, write_log


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    visits = steady(0, 4000, 35) + planted(["/sale", "/<img src=x onerror=f()>", "/pay"], 60, 28, 7)
    log = folder / "access.log"
    failures = write_log(log, visits, failing=17)
    report = smds_cli.report(log, output=folder / "out")
    return SimpleNamespace(log=log, visits=visits, failures=failures, report=report)


@pytest.fixture
def shop_log(tmp_path):
    """Writes the visits of the made-up shop."""

    def write(visits, **options):
        (tmp_path / "shop.log").write_text("".join(shop.lines(visits, **options)))
        return tmp_path / "shop.log"

    return write
