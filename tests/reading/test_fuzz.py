"""No input may crash, hang or read out of bounds. FUZZ_ROUNDS=200000 makes it a long run."""

import os
import random

import pytest

import smds_cli
from smds_cli.config.settings import Reading
from smds_cli.exceptions import SmdsError
from smds_cli.read.chunks import Chunk
from smds_cli.read.formats.presets import presets
from smds_cli.read.memo import Memo
from smds_cli.read.reader import read_chunk
from smds_cli.read.scan.machine import padded
from tests.logs import counts
from tests.reading.test_formats import SAMPLES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1500"))
PIECES = [
    *(bytes([byte]) for byte in b'"\\[]{}:,% \t\r\n\0\x1f\x1e\xff/?#-<>9'),
    *(
        b" [",
        b'" "',
        b"\\u",
        b"\\x",
        b"null",
        b"9" * 30,
        b"#Fields: ",
        b"[" * 300,
        b"\\ud800",
        b"<1>1 ",
    ),
]
DIRECTIVES = "%h %t %r %>s %U %q %m %{%Y}t %{sec}t %{X}i %% %{ ".split()
DIRECTIVES += "$remote_addr $msec $uri $args $host $ \" ' [ \\ é".split()


def mutated(rng, text):
    data = bytearray(text)
    for _ in range(rng.choice((1, 1, 2, 5))):
        at = rng.randrange(len(data) + 1)
        data[at : at + rng.choice((0, 0, 1, 4, 999))] = rng.choice([*PIECES, b"", b""])
    return bytes(data[rng.choice((0, 0, 0, rng.randrange(len(data) + 1))) :])


def test_mutated_lines_as_the_last_bytes_of_a_chunk():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        text = mutated(rng, rng.choice(SAMPLES)[1].encode())
        result = read_chunk(Chunk(padded(text)), [Reading()], explain=True)
        assert result.reasons.total() == len(result.short_hashes) // 2 <= text.count(b"\n") + 1


def test_mutated_logs_from_end_to_end(write):
    rng, read = random.Random(2), 0
    for _ in range(ROUNDS // 50):
        sample = rng.choice(SAMPLES)[1].encode()
        lines = [sample] * 20 + [mutated(rng, sample) for _ in range(60)]
        rng.shuffle(lines)
        try:
            read += counts(write(b"\n".join(lines))).read
        except smds_cli.MissedError as error:
            lines = error.result.lines
            assert lines.read == lines.views + sum(lines.dropped.values())
            read += lines.read
    assert read > ROUNDS


def test_random_format_strings():
    rng, compiled = random.Random(3), 0
    texts = [preset.format for preset in presets().text.values()]
    for _ in range(ROUNDS // 3):
        words = rng.choice(texts).split(" ")
        for _ in range(rng.randrange(3)):
            words[rng.randrange(len(words))] = "".join(rng.choices(DIRECTIVES, k=rng.randrange(3)))
        lines = b"\n".join(mutated(rng, rng.choice(SAMPLES)[1].encode()) for _ in range(5))
        try:
            compiled += bool(
                read_chunk(Chunk(padded(lines)), [Reading(" ".join(words))]).short_hashes
            )
        except SmdsError:
            continue
    assert compiled > ROUNDS // 10


@pytest.mark.parametrize(
    "filler", [b" [", b'"', b'" ', b"a, ", b"\\", b'{"a":', b"@a.", b"%", b"/."]
)
def test_long_repetitive_lines_take_linear_time(write, filler):
    long = filler * (900_000 // len(filler))
    good = presets().text["combined"].samples[0].encode()
    lines = [
        good,
        long,
        long + good,
        good.replace(b"/a?", b"/" + long),
        good.replace(b"Demo", long),
    ]
    assert smds_cli.explain(write(b"\n".join(lines))).lines.read == 5


@pytest.mark.parametrize("filler", [b"a ", b"|", b'"a":{', b'"a":[', b"\\x", b'\\"', b": "])
def test_every_format_takes_linear_time(filler):
    long = filler * (300_000 // len(filler))
    samples = {name: sample.encode() for name, sample in SAMPLES}.values()
    lines = [text.replace(b"200", long + b"200", 1) for text in samples]
    assert read_chunk(Chunk(padded(b"\n".join(lines))), [Reading()]).reasons.total() >= len(lines)


def test_the_memo_equals_its_function():
    rng = random.Random(4)
    memo = Memo(lambda value: len(value).to_bytes(4, "little"), "<u4", most=40)
    for _ in range(200):
        values = [b"x" * rng.randrange(100) for _ in range(rng.randrange(60))]
        found = memo.of(padded(*(value + b"\n" for value in values)), len(values))
        assert found.tolist() == [len(value) for value in values]
