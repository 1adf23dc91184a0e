import re
import shlex
from pathlib import Path

import pytest

from benchmarks.synthetic import write_samples
from smds_cli.config.load import combine, layer_of
from tests.reference import reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference() + "\n", "run `make docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(smds, tmp_path, page):
    import yaml

    (tmp_path / "sample_logs").symlink_to(ROOT / "sample_logs")
    (tmp_path / "configs").symlink_to(ROOT / "configs")
    for name in ("access.log", "access.log.1"):
        (tmp_path / name).symlink_to(ROOT / "sample_logs/synthetic.log")
    for text in "".join(blocks(page, "sh")).splitlines():
        if text.startswith("smds "):
            outcome = smds(*shlex.split(text, comments=True)[1:])
            assert outcome.code == 0, (text, outcome.err)
    for code in blocks(page, "python"):
        exec(code, {})
    for text in blocks(page, "yaml"):
        combine([layer_of(yaml.safe_load(text))])
    for target in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text()):
        assert (page.parent / target).exists(), target


def test_the_sample_logs_are_the_generators(tmp_path):
    import gzip

    write_samples(tmp_path)
    for folder in (tmp_path, ROOT / "sample_logs"):
        older = gzip.decompress((folder / "synthetic.log.1.gz").read_bytes())
        (tmp_path / f"{folder.name}.all").write_bytes(
            older + (folder / "synthetic.log").read_bytes()
        )
    assert len({path.read_bytes() for path in tmp_path.glob("*.all")}) == 1
