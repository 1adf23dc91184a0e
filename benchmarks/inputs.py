"""The benchmarks' logs, made once and kept in a folder."""

import calendar
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

from isal import igzip

from benchmarks.log_lines import CLF, Request, render
from benchmarks.synthetic import Site

SITES = {  # each about 3 million lines per unit of scale
    "shop": {"visits_per_day": 12_000, "articles": 20_000, "assets_per_page": 4},
    "crawled": {"visits_per_day": 5_000, "articles": 5_000, "machines_per_visit": 30},
}
_LINE = re.compile(r'(\S+) .*?\[(\S+) .*?"(\S+) (\S+).*?" (\d+) \S+ "(.*?)" "(.*?)"')
SMALL_FILES = 5000


class Inputs:
    def __init__(self, folder: Path, maker: str | None) -> None:
        self.folder, self._maker = folder, maker
        folder.mkdir(parents=True, exist_ok=True)

    def kept(self, name: str, make: Callable[[Path], object]) -> Path:
        path, draft = self.folder / name, self.folder / "draft"
        if not path.exists():
            make(draft)
            draft.rename(path)
        return path

    def lines(self, name: str, lines: Iterable[str]) -> Path:
        def make(path: Path) -> None:
            with path.open("w") as file:
                file.writelines(lines)

        return self.kept(name, make)

    def log(self, kind: str, scale: int) -> Path:
        def make(path: Path) -> None:
            with path.open("wb") as file:
                command = shlex.split(self._maker.format(kind=kind, scale=scale))
                subprocess.run(command, stdout=file, check=True)

        name = f"{kind}{scale}.log"
        if self._maker:
            return self.kept(name, make)
        return self.lines(name, Site(days=17 * scale, **SITES[kind]).lines())

    def in_format(self, log: Path, name: str, count: int | None = None) -> Path:
        return self.lines(f"{log.stem}-{name}-{count}", render(islice(requests(log), count), name))

    def changed(self, log: Path, name: str, change: Callable[[int, Request], Request]) -> Path:
        changed = (change(number, item) for number, item in enumerate(requests(log)))
        return self.lines(f"{log.stem}-{name}", render(changed, "combined"))

    def over_years(self, log: Path, years: int) -> Path:
        """The same visits, spread out: each keeps its own pace."""
        first, last = time_span(log)
        starts: dict[tuple[str, str], int] = {}

        def spread(_: int, item: Request) -> Request:
            if item.second - starts.setdefault((item.client, item.agent), item.second) > 7200:
                starts[item.client, item.agent] = item.second
            start = starts[item.client, item.agent]
            moved = (start - first) * years * 365 * 86400 // (last - first)
            return item._replace(second=first + moved + item.second - start)

        def make(path: Path) -> None:
            spread_out = sorted(
                (spread(0, item) for item in requests(log)), key=lambda item: item.second
            )
            with path.open("w") as file:
                file.writelines(render(spread_out, "combined"))

        return self.kept(f"{log.stem}-{years}-years", make)

    def gzipped(self, log: Path) -> Path:
        def make(path: Path) -> None:
            with log.open("rb") as plain, igzip.open(path, "wb") as packed:
                shutil.copyfileobj(plain, packed)

        return self.kept(log.name + ".gz", make)

    def small_files(self, log: Path) -> Path:
        def make(folder: Path) -> None:
            folder.mkdir()
            with log.open("rb") as file:
                for number in range(SMALL_FILES):
                    lines = file.readlines(log.stat().st_size // SMALL_FILES)
                    (folder / f"{number:04}.log").write_bytes(b"".join(lines))

        return self.kept(f"{log.stem}-files", make)


@lru_cache(4096)
def _second(stamp: str) -> int:
    return calendar.timegm(time.strptime(stamp, CLF))


def _request(line: str) -> Request | None:
    if not (match := _LINE.match(line)):
        return None
    client, stamp, method, target, status, referrer, agent = match.groups()
    return Request(_second(stamp), client, agent, target, int(status), method, referrer)


def requests(log: Path) -> Iterator[Request]:
    with log.open(errors="replace") as file:
        yield from filter(None, map(_request, file))


def time_span(log: Path) -> tuple[int, int]:
    with log.open("rb") as file:
        first = file.readline()
        file.seek(-4096, 2)
        return _request(first.decode()).second, _request(file.readlines()[-1].decode()).second
