import os

# Kernels check no bounds in use, so the tests run them with checks on.
os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")

import pytest

from benchmarks.synthetic import Site
from tests.logs import Outcome


@pytest.fixture
def smds(tmp_path, monkeypatch, capfdbinary):
    """Runs the command line in this process, in an empty folder."""
    from smds_cli.cli import run

    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        capfdbinary.readouterr()
        code = run([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Outcome(code, out.decode(), err.decode())

    return invoke


@pytest.fixture
def write(tmp_path):
    """Writes lines, text or bytes to a file, and gives its path."""

    def write(content, name="access.log"):
        if isinstance(content, list):
            content = "".join(line + "\n" for line in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture(scope="session")
def site():
    return Site(days=6, visits_per_day=120, seed=7)


@pytest.fixture(scope="session")
def site_log(site):
    return "".join(site.lines()).encode()
