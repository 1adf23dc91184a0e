"""Servers that write their logs in arbitrary pieces, and rotate them in every usual way."""

import gzip
import shutil


class Server:
    def __init__(self, folder, name, content, rng):
        self.live, self.rng = folder / f"{name}.log", rng
        self.unwritten, self.piece, self.rotations = content, len(content) // 5, 0
        self.live.write_bytes(b"")

    def act(self):
        self.append(self.rng.choice((1, 40, 300, self.piece, self.rng.randrange(self.piece))))
        self.rng.choice((self.create, self.copytruncate, self.compress, self.snapshot, bool))()

    def append(self, size):
        with self.live.open("ab") as file:
            file.write(self.unwritten[:size])
        self.unwritten = self.unwritten[size:]

    def _rotated(self):
        """A server writes whole lines, so only a reader or a copy can catch half of one."""
        if not self.live.read_bytes().endswith(b"\n"):
            self.append(self.unwritten.find(b"\n") + 1)
        self.rotations += 1
        return self.live.with_name(f"{self.live.name}.{self.rng.randrange(10**6)}")

    def create(self):
        self.live.rename(self._rotated())
        self.live.write_bytes(b"")

    def copytruncate(self):
        shutil.copy(self.live, self._rotated())
        self.live.write_bytes(b"")

    def compress(self):
        for path in sorted(self.live.parent.glob(f"{self.live.name}.*[0-9]"))[:1]:
            path.with_name(path.name + ".gz").write_bytes(gzip.compress(path.read_bytes(), 1))
            path.unlink()

    def snapshot(self):
        if b"\n" in self.live.read_bytes():
            shutil.copy(self.live, self.live.with_name(f"copy-{self.rng.randrange(10**6)}"))


def cron(folder, contents, rng):
    """Yields the files for each run. Some arrive late; the last run names them all."""
    servers = [Server(folder, f"web{n}", content, rng) for n, content in enumerate(contents)]
    while any(server.unwritten for server in servers):
        rng.choice([server for server in servers if server.unwritten]).act()
        files = sorted(folder.iterdir())
        if rng.random() < 0.6:
            yield rng.sample(files, rng.randint(1, len(files)))
    yield sorted(folder.iterdir())
